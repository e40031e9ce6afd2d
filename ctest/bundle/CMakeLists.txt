# The GPU bundle: prebuilt tests and benchmarks, with one script, for a machine that has no network and no cargo.
if(NOT TARGET cuda_mode_test)
  add_custom_target(gpu_bundle COMMAND ${CMAKE_COMMAND} -E echo "The bundle's C++ suite needs the CUDA headers"
                               COMMAND ${CMAKE_COMMAND} -E false)
  aether_skip(bundle_on_simulator "the CUDA headers")
  return()
endif()
set(programs batch_test cuda_test cuda_mode_test gpu_bench consumer loops numerics)
add_custom_target(gpu_bundle COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/pack.sh ${PROJECT_BINARY_DIR} ${AETHER_CUDA_DIR} ${programs} USES_TERMINAL)
add_dependencies(gpu_bundle batch_test cuda_test cuda_mode_test gpu_bench consumer_kernels loops_kernels numerics_kernels simulator)

add_test(NAME bundle_on_simulator COMMAND sh -ec "
  ${CMAKE_CURRENT_SOURCE_DIR}/pack.sh ${PROJECT_BINARY_DIR} ${AETHER_CUDA_DIR} $*
  elsewhere=$(mktemp -d) && trap 'rm -rf $elsewhere' EXIT
  tar -xzf ${PROJECT_BINARY_DIR}/aether-gpu-bundle.tar.gz -C $elsewhere
  $elsewhere/aether-gpu-bundle/run.sh --simulator
  rm $elsewhere/aether-gpu-bundle/bin/*
  $elsewhere/aether-gpu-bundle/run.sh --simulator 2>&1 | grep 'FAILED: bin/cuda_mode_test'" -- ${programs})
set_tests_properties(bundle_on_simulator PROPERTIES LABELS slow)
