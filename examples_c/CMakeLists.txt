# Each example checks its own result, so each is also a test.
foreach(example chunks dlpack particles partitions views)
  add_executable(${example} ${example}.c)
  target_link_libraries(${example} PRIVATE aether::c)
  add_test(NAME example_${example} COMMAND ${example})
endforeach()
add_test(NAME example_partitions_on_gpus COMMAND partitions)
aether_on_simulator(example_partitions_on_gpus)
