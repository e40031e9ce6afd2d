# The targets aether::c, aether::aether, aether::mpi and aether::hdf5, the same in an installed package and in a subdirectory.
#
# A consumer may set:
#   AETHER_STATIC       link libaether.a
#   AETHER_CPP_MODE     ON or OFF; by default it is OFF exactly if the project enables the CUDA language
#   AETHER_DEBUG_MODE   check indices
#   AETHER_OPTIMIZE     OFF to do without the -O3 that a build with no build type gets
#   AETHER_WARP_SIZE    32 by default
cmake_policy(PUSH)
cmake_policy(VERSION 3.20...4.5)

function(_aether_define_targets)
  cmake_parse_arguments(arg GLOBAL "INCLUDE;LIBRARIES;VERSION;REVISION" "" ${ARGN})
  set(scope "")
  set(directory ${CMAKE_CURRENT_SOURCE_DIR})
  if(arg_GLOBAL)
    set(scope GLOBAL)
    set(directory ${CMAKE_SOURCE_DIR})
  endif()

  if(AETHER_STATIC)
    add_library(aether::c STATIC IMPORTED ${scope})
    set_target_properties(aether::c PROPERTIES IMPORTED_LOCATION "${arg_LIBRARIES}/libaether.a"
                                               INTERFACE_LINK_LIBRARIES "pthread;dl;m")
  else()
    add_library(aether::c SHARED IMPORTED ${scope})
    set_target_properties(aether::c PROPERTIES IMPORTED_LOCATION "${arg_LIBRARIES}/libaether.so.0"
                                               IMPORTED_SONAME libaether.so.0)
  endif()
  add_library(aether::aether INTERFACE IMPORTED ${scope})
  set_target_properties(aether::c aether::aether PROPERTIES INTERFACE_INCLUDE_DIRECTORIES "${arg_INCLUDE}")
  set_target_properties(aether::aether PROPERTIES
    INTERFACE_LINK_LIBRARIES aether::c
    INTERFACE_COMPILE_DEFINITIONS "AETHER_VERSION_STRING=\"${arg_VERSION}\";AETHER_GIT_REVISION=\"${arg_REVISION}\"")

  # At once, for checks such as check_cxx_source_compiles.
  _aether_require_cxx_standard()
  # The consumer may still enable CUDA, so the mode is settled at the end of its directory.
  cmake_language(DEFER DIRECTORY "${directory}" CALL _aether_finish_cxx_target)
endfunction()

function(_aether_require_cxx_standard)
  if("cxx_std_23" IN_LIST CMAKE_CXX_COMPILE_FEATURES)
    set_property(TARGET aether::aether APPEND PROPERTY INTERFACE_COMPILE_FEATURES cxx_std_23)
  else()
    set_property(TARGET aether::aether APPEND PROPERTY INTERFACE_COMPILE_FEATURES cxx_std_20)
  endif()
endfunction()

# Sets AETHER_USES_CUDA, and finds what that mode needs. It is a macro so that the consumer sees those targets too.
macro(_aether_find_dependencies)
  get_property(_aether_languages GLOBAL PROPERTY ENABLED_LANGUAGES)
  if((DEFINED AETHER_CPP_MODE AND NOT AETHER_CPP_MODE) OR (NOT DEFINED AETHER_CPP_MODE AND "CUDA" IN_LIST _aether_languages))
    set(AETHER_USES_CUDA ON)
    find_package(CUDAToolkit REQUIRED)
  else()
    set(AETHER_USES_CUDA OFF)
  endif()
  if(CMAKE_CXX_COMPILER_LOADED)
    find_package(OpenMP QUIET COMPONENTS CXX)
  endif()
endmacro()

function(_aether_finish_cxx_target)
  _aether_find_dependencies()
  if(NOT AETHER_WARP_SIZE)
    set(AETHER_WARP_SIZE 32)
  endif()
  set(definitions AETHER_WARP_SIZE=${AETHER_WARP_SIZE})
  if(AETHER_DEBUG_MODE)
    list(APPEND definitions AETHER_DEBUG_MODE=1)
  endif()
  if(AETHER_USES_CUDA)
    list(APPEND definitions AETHER_HAS_CUDA=1)
    target_include_directories(aether::aether INTERFACE ${CUDAToolkit_INCLUDE_DIRS})
  else()
    list(APPEND definitions AETHER_CPP_MODE=1)
  endif()
  target_compile_definitions(aether::aether INTERFACE ${definitions})

  _aether_require_cxx_standard()
  if("cuda_std_20" IN_LIST CMAKE_CUDA_COMPILE_FEATURES)
    target_compile_features(aether::aether INTERFACE cuda_std_20)
  elseif("CUDA" IN_LIST _aether_languages)
    # CMake knows of nvcc's C++20 only from 3.25.2 on.
    target_compile_options(aether::aether INTERFACE $<$<COMPILE_LANGUAGE:CUDA>:-std=c++20>)
  endif()

  # For the bodies of loops, which may also call the likes of std::min.
  target_compile_options(aether::aether INTERFACE
                         "$<$<COMPILE_LANG_AND_ID:CUDA,NVIDIA>:--extended-lambda;--expt-relaxed-constexpr>")

  # Plain flags and paths, because OpenMP's own target is not visible in every directory.
  if(OpenMP_CXX_FOUND)
    target_compile_options(aether::aether INTERFACE "$<$<COMPILE_LANGUAGE:CXX>:SHELL:${OpenMP_CXX_FLAGS}>"
                           "$<$<COMPILE_LANG_AND_ID:CUDA,NVIDIA>:-Xcompiler=${OpenMP_CXX_FLAGS}>")
    target_link_libraries(aether::aether INTERFACE ${OpenMP_CXX_LIBRARIES})
  endif()
  # Expressions are over 200 times slower unoptimised.
  if(NOT DEFINED AETHER_OPTIMIZE OR AETHER_OPTIMIZE)
    target_compile_options(aether::aether INTERFACE "$<$<AND:$<CONFIG:>,$<COMPILE_LANGUAGE:CXX,CUDA>>:-O3>")
  endif()
endfunction()

# After find_package(MPI). The MPI calls are in a header, so they compile with the consumer's own MPI.
function(_aether_define_mpi)
  add_library(aether::mpi INTERFACE IMPORTED ${ARGN})
  if(MPI_C_FOUND)
    target_link_libraries(aether::mpi INTERFACE aether::c MPI::MPI_C)
  elseif(MPI_CXX_FOUND)
    target_link_libraries(aether::mpi INTERFACE aether::c MPI::MPI_CXX)
  else()
    target_link_libraries(aether::mpi INTERFACE aether::c MPI::MPI_Fortran)
  endif()
endfunction()

# Defines aether::hdf5 if there is an HDF5. Its calls too are in a header. CMake can look for it only with a C compiler.
macro(_aether_find_hdf5)
  enable_language(C)
  find_package(HDF5 1.10.2 QUIET COMPONENTS C)
  if(HDF5_FOUND AND HDF5_IS_PARALLEL)
    find_package(MPI QUIET COMPONENTS C)
  endif()
  if(HDF5_FOUND AND NOT TARGET aether::hdf5)
    add_library(aether::hdf5 INTERFACE IMPORTED ${ARGN})
    target_link_libraries(aether::hdf5 INTERFACE aether::c HDF5::HDF5)
    if(HDF5_IS_PARALLEL AND MPI_C_FOUND)
      target_link_libraries(aether::hdf5 INTERFACE MPI::MPI_C)
    endif()
  endif()
endmacro()

cmake_policy(POP)
