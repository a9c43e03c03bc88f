cuvio_add_test(reader_test
  SOURCES batch_test.cpp clip_loader_test.cpp exactness_test.cpp reader_test.cpp reading.cpp resources_test.cpp)

# With no card, the tests of the decoder pool and the budget still run, on the driver's doubles.
add_dependencies(reader_test cuda_double nvcuvid_double)
add_test(NAME Resources.OnTheDoubles COMMAND reader_test --gtest_filter=GpuResources.*:GpuBatchMemory.*:GpuLoaderBudget.*)
set_tests_properties(Resources.OnTheDoubles PROPERTIES TIMEOUT 300 ENVIRONMENT_MODIFICATION
  "CUVIO_REQUIRE_GPU=set:1;LD_LIBRARY_PATH=path_list_prepend:$<TARGET_FILE_DIR:cuda_double>;LD_LIBRARY_PATH=path_list_prepend:$<TARGET_FILE_DIR:nvcuvid_double>")
