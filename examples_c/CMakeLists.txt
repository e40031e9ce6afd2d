# Each example checks its own result, so each is also a test.
foreach(example chunks dlpack particles partitions views)
  add_executable(${example} ${example}.c)
  target_link_libraries(${example} PRIVATE aether::c)
  add_test(NAME example_${example} COMMAND ${example})
endforeach()
add_test(NAME example_partitions_on_gpus COMMAND partitions)
aether_on_simulator(example_partitions_on_gpus)

add_executable(simulation simulation.cpp)
target_link_libraries(simulation PRIVATE aether::aether)
add_test(NAME example_simulation COMMAND simulation)

if(TARGET aether::mpi AND NOT AETHER_SANITIZE)
  add_executable(mpi_partition mpi_partition.c)
  target_link_libraries(mpi_partition PRIVATE aether::mpi)
  aether_mpi_test(example_mpi 3 $<TARGET_FILE:mpi_partition>)
endif()
