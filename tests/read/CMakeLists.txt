cuvio_add_test(reader_test
  SOURCES batch_test.cpp clip_loader_test.cpp exactness_test.cpp reader_test.cpp reading.cpp resources_test.cpp)

# With no card, the tests of the decoder pool and the budget still run, on the driver's doubles.
cuvio_test_on_doubles(Resources reader_test GpuResources.*:GpuBatchMemory.*:GpuLoaderBudget.*)
