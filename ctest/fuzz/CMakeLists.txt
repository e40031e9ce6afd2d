# CTest gives each target a short seeded pass; `make fuzz` runs them for long.
foreach(target dlpack array_interface view calls batch)
  add_executable(fuzz_${target} ${target}.cpp)
  target_link_libraries(fuzz_${target} PRIVATE aether::c)
  target_compile_options(fuzz_${target} PRIVATE -fsanitize=fuzzer)
  target_link_options(fuzz_${target} PRIVATE -fsanitize=fuzzer)
  add_test(NAME fuzz_${target} COMMAND fuzz_${target} -seed=1 -runs=30000 -rss_limit_mb=2048 -verbosity=0)
endforeach()
