cuvio_add_test(faults_test SOURCES damage_test.cpp out_of_memory_test.cpp reuse_test.cpp threads_test.cpp ../read/reading.cpp)
cuvio_add_test(containers_test SOURCES edits_test.cpp loss_test.cpp timed_clips.cpp times_test.cpp ../read/reading.cpp)

# With no card, the GPU's share still runs, on doubles with little memory.
add_dependencies(faults_test cuda_double nvcuvid_double)
add_test(NAME Faults.OnTheDoubles COMMAND faults_test --gtest_brief=1 --gtest_filter=Gpu*)
set_tests_properties(Faults.OnTheDoubles PROPERTIES TIMEOUT 300 ENVIRONMENT_MODIFICATION
  "CUVIO_REQUIRE_GPU=set:1;CUDA_DOUBLE_MEMORY_BYTES=set:500000000;LD_LIBRARY_PATH=path_list_prepend:$<TARGET_FILE_DIR:cuda_double>;LD_LIBRARY_PATH=path_list_prepend:$<TARGET_FILE_DIR:nvcuvid_double>")
