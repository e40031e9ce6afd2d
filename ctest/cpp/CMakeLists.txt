aether_suite(cpp_test LIBRARIES aether::aether
  SOURCES convenience_test.cpp expression_test.cpp interop_test.cpp memory_contract_test.cpp memory_test.cpp types_test.cpp
          views_contract_test.cpp)
aether_on_simulator(cpp_test)

aether_suite(options_test LIBRARIES aether::aether SOURCES options_test.cpp)
target_compile_definitions(options_test PRIVATE AETHER_DEBUG_MODE AETHER_INDEX_T=std::uint64_t)

# Scalars and packets give the same bits only if the compiler fuses neither.
set(instruction_sets default)
if(CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64 AND NOT AETHER_SANITIZE)
  file(STRINGS /proc/cpuinfo cpu_flags REGEX "^flags" LIMIT_COUNT 1)
  list(APPEND instruction_sets avx avx512f)
endif()
foreach(set ${instruction_sets})
  if(set STREQUAL default OR cpu_flags MATCHES " ${set} ")
    aether_suite(packet_test_${set} LIBRARIES aether::aether SOURCES packet_test.cpp)
    target_compile_options(packet_test_${set} PRIVATE -ffp-contract=off -Wno-psabi $<$<NOT:$<STREQUAL:${set},default>>:-m${set}>)
  else()
    message(STATUS "Skipping packet_test_${set}: this CPU lacks it")
  endif()
endforeach()

if(EXISTS ${AETHER_CUDA_INCLUDE})
  aether_suite(cuda_mode_test DRIVER SOURCES cuda_mode_test.cpp)
  target_compile_definitions(cuda_mode_test PRIVATE AETHER_HAS_CUDA CUDA_API_PER_THREAD_DEFAULT_STREAM)
  target_include_directories(cuda_mode_test SYSTEM PRIVATE ${AETHER_CUDA_INCLUDE})
else()
  aether_skip(cuda_mode_test "the CUDA headers")
endif()
