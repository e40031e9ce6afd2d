# The tutorial's project, in a folder with a copy of examples_c/melt.cpp.
cmake_minimum_required(VERSION 3.20)
project(melt C CXX)
if(ON_GPU)
  enable_language(CUDA)
  set_source_files_properties(melt.cpp PROPERTIES LANGUAGE CUDA)
endif()

find_package(aether REQUIRED COMPONENTS mpi hdf5)
add_executable(melt melt.cpp)
target_link_libraries(melt aether::aether aether::mpi aether::hdf5)
