# `make test` runs the first way, and `make test-package` the rest.
set(ways find_package static pkg_config cpack subdirectory fetch old_cargo rust_git rust_package)
if(EXISTS ${AETHER_CUDA_INCLUDE})
  list(APPEND ways cuda modes)
  aether_installed_test(consumer_ptx ${PROJECT_SOURCE_DIR}/ctest/nvcc/check_ptx.sh ${AETHER_CUDA_DIR}/bin/nvcc
                        ${AETHER_PREFIX}/include ${AETHER_PREFIX}/${CMAKE_INSTALL_LIBDIR})
else()
  aether_skip(consumer_cuda nvcc)
endif()

foreach(way ${ways})
  aether_installed_test(consumer_${way} ${CMAKE_CURRENT_SOURCE_DIR}/check.sh ${way})
  set_tests_properties(consumer_${way} PROPERTIES SKIP_RETURN_CODE 77)
  if(NOT way STREQUAL find_package)
    set_tests_properties(consumer_${way} PROPERTIES LABELS slow)
  endif()
endforeach()
set_tests_properties(consumer_subdirectory consumer_fetch consumer_rust_git consumer_rust_package
                     PROPERTIES RESOURCE_LOCK cargo)
