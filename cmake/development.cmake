# Settings for our own tests, examples and benchmarks. No consumer sees them.

set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_C_STANDARD 11)
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_BUILD_RPATH_USE_ORIGIN ON)
# Otherwise our own headers would count as system headers, whose warnings are hidden.
set(CMAKE_NO_SYSTEM_FROM_IMPORTED ON)
add_compile_options(-Wall -Wextra -Wpedantic -Werror $<$<AND:$<CONFIG:>,$<NOT:$<BOOL:${AETHER_SANITIZE}>>>:-O1>)
set(AETHER_OPTIMIZE OFF)
# For tests whose work is the library's, and not that of inline code. It takes two fifths off their compiling.
set(AETHER_QUICK_BUILD $<$<AND:$<CONFIG:>,$<CXX_COMPILER_ID:GNU>>:-Og>)
if(CMAKE_CROSSCOMPILING)
  add_compile_definitions(AETHER_EMULATED)
  add_compile_options(-Wno-psabi)
endif()

set(AETHER_TOOLS "" CACHE PATH "The folder that .ci/install fills; checks whose tool is not there are skipped")
option(AETHER_REQUIRE_TOOLS "Make a missing tool an error instead of a skipped test" OFF)
file(GLOB AETHER_SITE_PACKAGES ${AETHER_TOOLS}/python/lib/python*/site-packages)
set(AETHER_PYTHON ${AETHER_TOOLS}/python/bin/python)
set(AETHER_CUDA_DIR ${AETHER_TOOLS}/cuda-12.0)
set(AETHER_CUDA_INCLUDE ${AETHER_CUDA_DIR}/targets/x86_64-linux/include)

# Stands in for a test that cannot run here, so that the results say so.
function(aether_skip name missing)
  if(AETHER_REQUIRE_TOOLS)
    message(FATAL_ERROR "${name} needs ${missing}")
  endif()
  message(STATUS "Skipping ${name}: it needs ${missing}")
  add_test(NAME ${name} COMMAND sh -c "echo 'skipped: needs ${missing}'; exit 77")
  set_tests_properties(${name} PROPERTIES SKIP_RETURN_CODE 77)
endfunction()

set(MPI_CXX_SKIP_MPICXX ON)
find_package(MPI QUIET COMPONENTS C)
if(MPI_C_FOUND)
  _aether_define_mpi()
endif()

# Debian has a parallel HDF5 for Open MPI beside the serial one, which is the one that CMake finds.
if(NOT CMAKE_CROSSCOMPILING)
  _aether_find_hdf5()
  find_package(PkgConfig QUIET)
endif()
if(PKG_CONFIG_FOUND AND MPI_C_LIBRARIES MATCHES openmpi)
  pkg_check_modules(PARALLEL_HDF5 QUIET hdf5-openmpi)
endif()
if(PARALLEL_HDF5_FOUND)
  add_library(parallel_hdf5 INTERFACE)
  target_include_directories(parallel_hdf5 SYSTEM INTERFACE ${PARALLEL_HDF5_INCLUDE_DIRS})
  target_link_libraries(parallel_hdf5 INTERFACE ${PARALLEL_HDF5_LINK_LIBRARIES})
endif()

# Runs a test on the simulated driver, with any further environment settings.
function(aether_on_simulator name)
  set_property(TEST ${name} APPEND PROPERTY ENVIRONMENT LD_LIBRARY_PATH=${PROJECT_BINARY_DIR}/simulator
                                                        AETHER_EXPECT_DRIVER=simulator ${ARGN})
endfunction()

# A test under mpirun, on local processes that talk over shared memory and loopback only.
function(aether_mpi_test name processes)
  add_test(NAME ${name} COMMAND ${PROJECT_SOURCE_DIR}/ctest/mpi/run.sh ${MPIEXEC_EXECUTABLE} ${processes} ${ARGN})
  set_tests_properties(${name} PROPERTIES TIMEOUT 300 PROCESSORS 2)
  # Open MPI leaks from modules that it has unloaded, which no suppression can name.
  if(AETHER_SANITIZE)
    set_tests_properties(${name} PROPERTIES ENVIRONMENT ASAN_OPTIONS=allocator_may_return_null=1:detect_leaks=0)
  endif()
endfunction()

# A run of examples_c/melt.cpp, whose energies must be those of LAMMPS.
function(aether_melt_test name processes)
  aether_mpi_test(${name} ${processes} ${PROJECT_SOURCE_DIR}/ctest/melt/check.sh ${ARGN})
endfunction()
