# Builds libaether with cargo. The target `aether_cargo` runs on every build and leaves staleness to cargo.

file(STRINGS ${PROJECT_SOURCE_DIR}/Cargo.toml needed REGEX "^rust-version = ")
string(REGEX MATCH "[0-9.]+" needed "${needed}")
find_program(AETHER_CARGO cargo HINTS ENV CARGO_HOME $ENV{HOME}/.cargo PATH_SUFFIXES bin)
execute_process(COMMAND ${AETHER_CARGO} --version OUTPUT_VARIABLE found ERROR_QUIET)
string(REGEX MATCH "[0-9]+\\.[0-9.]+" found "${found}")
if(NOT found)
  message(FATAL_ERROR " aether is built with cargo ${needed} or newer, and none was found: install Rust, or set AETHER_CARGO")
elseif(found VERSION_LESS needed)
  message(FATAL_ERROR " aether needs cargo ${needed} or newer, and ${AETHER_CARGO} is ${found}: run `rustup update`")
endif()

set(AETHER_CARGO_TARGET_DIR ${PROJECT_BINARY_DIR}/cargo CACHE PATH "Where cargo keeps its build")
set(AETHER_RUSTC_FLAGS "" CACHE STRING "Further flags for rustc, for this crate alone")
mark_as_advanced(AETHER_CARGO_TARGET_DIR AETHER_RUSTC_FLAGS)
separate_arguments(rustc_flags UNIX_COMMAND "${AETHER_RUSTC_FLAGS}")

set(AETHER_LIBRARY_DIR ${PROJECT_BINARY_DIR}/lib)
file(MAKE_DIRECTORY ${AETHER_LIBRARY_DIR})
set(soname libaether.so.0)

# The target is always named, so that neither CARGO_BUILD_TARGET nor a configuration of cargo's moves the result.
if(CMAKE_CROSSCOMPILING)
  set(AETHER_RUST_TARGET ${CMAKE_SYSTEM_PROCESSOR}-unknown-linux-gnu CACHE STRING "Rust's name for the target")
  set(rust_target ${AETHER_RUST_TARGET})
  set(cross_flags --config "target.${rust_target}.linker='${CMAKE_C_COMPILER}'")
else()
  execute_process(COMMAND ${AETHER_CARGO} --version --verbose OUTPUT_VARIABLE about_cargo)
  string(REGEX REPLACE ".*host: ([^\n]+).*" "\\1" rust_target "${about_cargo}")
endif()
set(built ${AETHER_CARGO_TARGET_DIR}/${rust_target}/release)

# kernels/embed.rs reads these. A parent project's own choice of toolkit and architectures comes first.
set(cuda_settings)
if(CMAKE_CUDA_COMPILER)
  list(APPEND cuda_settings CUDACXX=${CMAKE_CUDA_COMPILER})
endif()
if(CUDAToolkit_ROOT)
  list(APPEND cuda_settings CUDAToolkit_ROOT=${CUDAToolkit_ROOT})
endif()
if(NOT "${CMAKE_CUDA_ARCHITECTURES}" STREQUAL "")
  string(REPLACE ";" "," architectures "${CMAKE_CUDA_ARCHITECTURES}")
  list(APPEND cuda_settings CUDAARCHS=${architectures})
endif()

# The library is always optimised: a consumer's build type is about the consumer's code.
add_custom_target(aether_cargo ALL
  COMMAND ${CMAKE_COMMAND} -E env ${cuda_settings}
          ${AETHER_CARGO} rustc --locked --release --lib --crate-type cdylib,staticlib ${AETHER_CARGO_FLAGS} ${cross_flags}
          --target ${rust_target} --target-dir ${AETHER_CARGO_TARGET_DIR}
          -- -Clink-arg=-Wl,-soname,${soname} ${rustc_flags}
  COMMAND ${CMAKE_COMMAND} -E copy_if_different ${built}/libaether.so ${AETHER_LIBRARY_DIR}/${soname}
  COMMAND ${CMAKE_COMMAND} -E copy_if_different ${built}/libaether.a ${AETHER_LIBRARY_DIR}/libaether.a
  COMMAND ${CMAKE_COMMAND} -E create_symlink ${soname} ${AETHER_LIBRARY_DIR}/libaether.so
  BYPRODUCTS ${AETHER_LIBRARY_DIR}/${soname} ${AETHER_LIBRARY_DIR}/libaether.a
  WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}
  COMMENT "Building libaether with cargo"
  USES_TERMINAL VERBATIM)
