add_library(transform_reference STATIC reference.cpp)
target_link_libraries(transform_reference PUBLIC cuvio_test_support PRIVATE cuvio_warnings)

cuvio_add_test(transform_test
  SOURCES deinterlacer_test.cpp plan_test.cpp standards_test.cpp transform_test.cpp
  LIBRARIES transform_reference)

if(CUVIO_BUILD_PROGRAM)
  cuvio_add_test(picture_options_test SOURCES program_test.cpp LIBRARIES transform_reference)
  add_dependencies(picture_options_test cuvio_program)
endif()
