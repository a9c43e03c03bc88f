target_sources(cuvio_objects PRIVATE
  capabilities.cpp damage_watch.cpp decoder.cpp decoder_pool.cpp hardware_decoder.cpp nvdec_format.cpp
  nvdec_sequence.cpp nvdec_session.cpp software_session.cpp vp9_wipe.cpp)
