aether_suite(numerics_test LIBRARIES aether::aether
  SOURCES accum_test.cpp banded_test.cpp linalg_test.cpp random_test.cpp rt_test.cpp scale_test.cpp)
# Rolled and unrolled sums give the same bits only if the compiler fuses neither.
target_compile_options(numerics_test PRIVATE -ffp-contract=off)

# Packets, for each instruction set: its name, its flags, and what /proc/cpuinfo must list for the test to run.
add_library(packet_math_test OBJECT packet_math_test.cpp)
target_link_libraries(packet_math_test PRIVATE GTest::gtest)

function(aether_packet_suite tier flags features)
  aether_suite(packet_test_${tier} MANUAL LIBRARIES aether::aether packet_math_test
               SOURCES packet_test.cpp packet_functions.cpp)
  set_target_properties(packet_test_${tier} PROPERTIES EXCLUDE_FROM_ALL OFF UNITY_BUILD OFF)
  target_compile_options(packet_test_${tier} PRIVATE -Wno-psabi ${flags})
  add_test(NAME packet_test_${tier}
           COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/if_cpu_has.sh "${features}" ${CMAKE_CROSSCOMPILING_EMULATOR}
                   $<TARGET_FILE:packet_test_${tier}>)
  set_tests_properties(packet_test_${tier} PROPERTIES SKIP_RETURN_CODE 77)
endfunction()

set_source_files_properties(packet_test.cpp PROPERTIES COMPILE_OPTIONS -ffp-contract=off)
aether_packet_suite(default "" "")
if(AETHER_SANITIZE)
  set_source_files_properties(packet_functions.cpp PROPERTIES COMPILE_OPTIONS -O1)
  return()
endif()

aether_suite(warp_test SOURCES warp_test.cpp)

set_source_files_properties(packet_functions.cpp PROPERTIES COMPILE_OPTIONS "-O2;-ftree-vectorize")
if(CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
  aether_packet_suite(avx -mavx avx)
  aether_packet_suite(avx2 "-mavx2;-mfma" "avx2 fma")
  aether_packet_suite(avx512 "-mavx512f;-mfma" "avx512f fma")
  # The default set covers forced inlining, which doubles the time to compile.
  set_property(TARGET packet_test_avx packet_test_avx2 packet_test_avx512
               APPEND PROPERTY COMPILE_DEFINITIONS AETHER_NO_FORCED_INLINE)
endif()

foreach(program compute_only compute_only_fast_math)
  add_executable(${program} compute_only.cpp)
  target_include_directories(${program} PRIVATE ${PROJECT_SOURCE_DIR}/include)
  add_test(NAME ${program} COMMAND ${program})
endforeach()
target_compile_options(compute_only_fast_math PRIVATE -O2 -ffast-math)
