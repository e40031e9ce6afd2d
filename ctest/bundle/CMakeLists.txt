# The GPU bundle: prebuilt tests and benchmarks, with one script, for a machine that has no network and no cargo.
set(programs cuda_test gpu_bench)
if(TARGET cuda_mode_test)
  list(APPEND programs cuda_mode_test)
endif()
add_custom_target(gpu_bundle COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/pack.sh ${PROJECT_BINARY_DIR} ${programs} USES_TERMINAL)
add_dependencies(gpu_bundle ${programs} simulator)

add_test(NAME bundle_on_simulator COMMAND sh -ec "
  ${CMAKE_CURRENT_SOURCE_DIR}/pack.sh ${PROJECT_BINARY_DIR} $*
  elsewhere=$(mktemp -d) && trap 'rm -rf $elsewhere' EXIT
  tar -xzf ${PROJECT_BINARY_DIR}/aether-gpu-bundle.tar.gz -C $elsewhere
  PATH=${AETHER_CUDA_DIR}/bin:$PATH $elsewhere/aether-gpu-bundle/run.sh --simulator" -- ${programs})
set_tests_properties(bundle_on_simulator PROPERTIES LABELS slow)
