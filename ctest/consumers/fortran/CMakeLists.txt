# A user's project that has neither C nor C++.
cmake_minimum_required(VERSION 3.20)
project(consumer Fortran)

find_package(aether REQUIRED COMPONENTS mpi)
add_executable(in_fortran main.f90)
target_link_libraries(in_fortran PRIVATE aether::mpi)
