aether_suite(batch_test DRIVER SOURCES batch_test.cpp conversion_test.cpp editing_test.cpp face_test.cpp
                                       indexed_test.cpp ordering_test.cpp records_test.cpp reduce_test.cpp
                                       segments_test.cpp traffic_test.cpp)

# The run above has the best tier. These have the others, and three threads.
if(CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64 AND NOT AETHER_SANITIZE)
  foreach(tier baseline avx2)
    add_test(NAME batch_test_${tier} COMMAND batch_test --gtest_filter=*/Host)
    aether_on_simulator(batch_test_${tier} AETHER_SIMD=${tier} AETHER_NUM_THREADS=3)
  endforeach()
endif()
