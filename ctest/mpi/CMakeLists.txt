if(NOT TARGET aether::mpi)
  aether_skip(mpi_test MPI)
  return()
endif()

foreach(name mpi_test mpi_large_test)
  add_executable(${name} mpi_test.cpp)
  target_include_directories(${name} PRIVATE ${PROJECT_SOURCE_DIR}/ctest)
  target_link_libraries(${name} PRIVATE aether::mpi GTest::gtest ${CMAKE_DL_LIBS})
endforeach()
target_compile_definitions(mpi_large_test PRIVATE AETHER_TEST_LARGE)
set_target_properties(mpi_large_test PROPERTIES EXCLUDE_FROM_ALL ON)

foreach(processes 1 3 4)
  aether_mpi_test(mpi_test_${processes} ${processes} env LD_LIBRARY_PATH=${PROJECT_BINARY_DIR}/simulator
                  $<TARGET_FILE:mpi_test> --gtest_brief=1)
endforeach()
