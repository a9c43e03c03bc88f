target_sources(cuvio_objects PRIVATE
  byte_source.cpp callback_output.cpp connection.cpp draft.cpp output.cpp pipe.cpp playlist_files.cpp
  removed_at_exit.cpp)
