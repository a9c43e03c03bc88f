cuvio_add_test(samples_test SOURCES samples_test.cpp)
get_directory_property(samples DIRECTORY ${PROJECT_SOURCE_DIR}/samples BUILDSYSTEM_TARGETS)
add_dependencies(samples_test ${samples})
