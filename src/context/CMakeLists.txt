target_sources(cuvio_objects PRIVATE allocation.cpp context.cpp context_flags.cpp context_peers.cpp context_state.cpp devices.cpp ledger.cpp module.cpp stream.cpp)
