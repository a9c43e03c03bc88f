target_sources(cuvio_objects PRIVATE log.cpp timeline.cpp trace.cpp url.cpp version.cpp)
set_source_files_properties(version.cpp TARGET_DIRECTORY cuvio_objects
  PROPERTIES COMPILE_DEFINITIONS CUVIO_VERSION="${PROJECT_VERSION}")
