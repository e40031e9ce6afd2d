cmake_minimum_required(VERSION 3.20...4.5)

file(STRINGS Cargo.toml AETHER_VERSION REGEX "^version = " LIMIT_COUNT 1)
string(REGEX MATCH "[0-9.]+" AETHER_VERSION "${AETHER_VERSION}")
project(aether VERSION ${AETHER_VERSION} LANGUAGES C CXX
        DESCRIPTION "Batched numeric data on hosts and GPUs")

include(GNUInstallDirs)
if(AETHER_SANITIZE AND CMAKE_SOURCE_DIR STREQUAL PROJECT_SOURCE_DIR)
  include(cmake/sanitizers.cmake)
endif()
include(cmake/cargo.cmake)

set(AETHER_GIT_REVISION unknown)
if(EXISTS ${PROJECT_SOURCE_DIR}/.git)
  execute_process(COMMAND git describe --always --dirty WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}
                  OUTPUT_VARIABLE AETHER_GIT_REVISION OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
endif()

include(cmake/aetherTargets.cmake)
_aether_define_targets(INCLUDE ${PROJECT_SOURCE_DIR}/include LIBRARIES ${AETHER_LIBRARY_DIR} GLOBAL
                       VERSION ${PROJECT_VERSION} REVISION ${AETHER_GIT_REVISION})
add_dependencies(aether::c aether_cargo)
add_library(aether ALIAS aether::aether)

if(NOT CMAKE_SOURCE_DIR STREQUAL PROJECT_SOURCE_DIR)
  # A parent project gets the targets and the install rules, and none of our tests, examples or flags.
  find_package(MPI QUIET COMPONENTS C)
  if(MPI_C_FOUND)
    _aether_define_mpi(GLOBAL)
  endif()
  _aether_find_hdf5(GLOBAL)
  include(cmake/install.cmake)
  return()
endif()

include(cmake/install.cmake)
set(CPACK_GENERATOR TGZ)
include(CPack)

option(BUILD_TESTING "Build the tests, the examples and the benchmarks; it needs googletest" OFF)
if(BUILD_TESTING)
  enable_testing()
  include(cmake/development.cmake)
  add_subdirectory(examples_c)
  add_subdirectory(ctest)
  if(NOT AETHER_SANITIZE AND NOT CMAKE_CROSSCOMPILING)
    add_subdirectory(benches)
  endif()
endif()
