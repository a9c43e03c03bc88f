cuvio_add_test(faults_test SOURCES damage_test.cpp out_of_memory_test.cpp reuse_test.cpp threads_test.cpp ../read/reading.cpp)
cuvio_add_test(containers_test SOURCES edits_test.cpp loss_test.cpp timed_clips.cpp times_test.cpp ../read/reading.cpp)

# With no card, the GPU's share still runs, on doubles with little memory.
cuvio_test_on_doubles(Faults faults_test Gpu* CUDA_DOUBLE_MEMORY_BYTES=set:500000000)
