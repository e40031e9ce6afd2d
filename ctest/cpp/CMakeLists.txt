aether_suite(cpp_test LIBRARIES aether::aether
  SOURCES batch_test.cpp convenience_test.cpp expression_test.cpp interop_test.cpp loop_test.cpp memory_contract_test.cpp
          memory_test.cpp operand_test.cpp process_test.cpp reduction_test.cpp types_test.cpp views_contract_test.cpp)
aether_on_simulator(cpp_test)

aether_suite(options_test LIBRARIES aether::aether SOURCES options_test.cpp)
target_compile_definitions(options_test PRIVATE AETHER_DEBUG_MODE AETHER_INDEX_T=std::uint64_t)

if(EXISTS ${AETHER_CUDA_INCLUDE})
  aether_suite(cuda_mode_test DRIVER SOURCES cuda_mode_test.cpp)
  target_compile_definitions(cuda_mode_test PRIVATE AETHER_HAS_CUDA CUDA_API_PER_THREAD_DEFAULT_STREAM)
  target_include_directories(cuda_mode_test SYSTEM PRIVATE ${AETHER_CUDA_INCLUDE})
else()
  aether_skip(cuda_mode_test "the CUDA headers")
endif()
