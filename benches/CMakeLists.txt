# Timings are not tests. CTest only runs each benchmark on a small input, where it must verify its results.
add_custom_target(benchmarks)

function(aether_benchmark name source)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE aether::aether ${ARGN})
  target_compile_options(${name} PRIVATE -O2)
  add_dependencies(benchmarks ${name})
endfunction()

aether_benchmark(host_bench host.cpp)
add_test(NAME host_bench COMMAND host_bench 100)

aether_benchmark(dropin_bench dropin.cpp)
add_test(NAME dropin_bench COMMAND dropin_bench)

aether_benchmark(numerics_bench numerics.cpp)
add_test(NAME numerics_bench COMMAND numerics_bench)

aether_benchmark(batch_bench batch.cpp)
add_test(NAME batch_bench COMMAND batch_bench 1000)

aether_benchmark(loops_bench loops.cpp)
add_test(NAME loops_bench COMMAND loops_bench)

aether_benchmark(gpu_bench gpu.cpp ${CMAKE_DL_LIBS})

if(TARGET aether::mpi)
  aether_benchmark(mpi_bench mpi.cpp aether::mpi)
  aether_mpi_test(mpi_bench 2 $<TARGET_FILE:mpi_bench> 1001)
  aether_benchmark(exchange_bench exchange.cpp aether::mpi)
  aether_mpi_test(exchange_bench 2 $<TARGET_FILE:exchange_bench> 1001)
endif()
if(TARGET melt)
  aether_benchmark(melt_bench melt_clock.cpp melt_objects)
  aether_benchmark(checkpoint_bench checkpoint.c aether::mpi aether::hdf5)
  aether_mpi_test(checkpoint_bench 2 $<TARGET_FILE:checkpoint_bench> save bench.h5 1001)
endif()
if(TARGET parallel_hdf5)
  aether_benchmark(parallel_checkpoint_bench checkpoint.c aether::mpi parallel_hdf5)
endif()

find_package(Eigen3 QUIET NO_MODULE)
if(Eigen3_FOUND AND EXISTS ${AETHER_SITE_PACKAGES}/numpy AND CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
  add_library(timers SHARED timers.cpp)
  target_include_directories(timers SYSTEM PRIVATE ${EIGEN3_INCLUDE_DIRS})
  target_link_libraries(timers PRIVATE aether::c)
  target_compile_definitions(timers PRIVATE NDEBUG)
  # Eigen gets every instruction that this machine has. With AVX-512, GCC 12 warns about the vectors that its own
  # intrinsics leave undefined on purpose.
  target_compile_options(timers PRIVATE -O3 -march=native
                                        "$<$<CXX_COMPILER_ID:GNU>:-Wno-uninitialized;-Wno-maybe-uninitialized>")
  add_dependencies(benchmarks timers)
  add_test(NAME sweep COMMAND ${AETHER_PYTHON} ${CMAKE_CURRENT_SOURCE_DIR}/sweep.py $<TARGET_FILE:timers>
                              --mib 1 --largest-mib 1 --peers numpy,eigen)
  set_tests_properties(sweep PROPERTIES LABELS slow)
else()
  aether_skip(sweep "Eigen, NumPy and x86-64")
endif()
