# A user's project. WAY says how it gets aether, and FROM where.
cmake_minimum_required(VERSION 3.20)
project(consumer C CXX)

if(WAY STREQUAL "subdirectory")
  add_subdirectory(${FROM} aether)
elseif(WAY STREQUAL "fetch")
  include(FetchContent)
  FetchContent_Declare(aether GIT_REPOSITORY ${FROM} GIT_TAG main)
  FetchContent_MakeAvailable(aether)
else()
  find_package(aether 0.7 CONFIG REQUIRED OPTIONAL_COMPONENTS mpi)
endif()

add_executable(in_c ${EXAMPLES}/dlpack.c)
target_link_libraries(in_c PRIVATE aether::c)
add_executable(in_cxx ${EXAMPLES}/simulation.cpp)
target_link_libraries(in_cxx PRIVATE $<IF:$<TARGET_EXISTS:aether>,aether,aether::aether>)
if(TARGET aether::mpi)
  add_executable(with_mpi ${EXAMPLES}/mpi_partition.c)
  target_link_libraries(with_mpi PRIVATE aether::mpi)
endif()

# Enabling CUDA after the package was found still gives every file CUDA mode.
if(CMAKE_CUDA_COMPILER)
  enable_language(CUDA)
  add_executable(in_cuda ${EXAMPLES}/../ctest/nvcc/consumer.cu)
  target_link_libraries(in_cuda PRIVATE aether::aether)
endif()
