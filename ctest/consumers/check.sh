#!/usr/bin/env bash
# Builds and runs a consumer outside the checkout, in one of the usual ways. Usage: check.sh WAY
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
root=$(cd "$here/../.." && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
# The two Rust ways share their dependencies' builds.
export CARGO_TARGET_DIR=$AETHER_BUILD/consumers CARGO_PROFILE_DEV_DEBUG=false CARGO_INCREMENTAL=0

# Our tests and flags must not reach the consumer.
with_cmake() {
  cmake -S "$here/cxx" -B build -DEXAMPLES="$root/examples_c" -DBUILD_TESTING=ON -DCMAKE_EXPORT_COMPILE_COMMANDS=ON "$@"
  cmake --build build
  if grep -E 'Werror|-Wall|-march|_test' build/compile_commands.json; then exit 1; fi
  grep -q -- '-O3' build/compile_commands.json
  build/in_c
}

# Cargo starts from a copy of the main build, dated so that it takes it for up to date. The Rust ways compile a fresh tree.
from_source() {
  cp -a "$AETHER_BUILD/cargo" cargo
  find cargo -exec touch -d "@$(date -d tomorrow +%s)" {} +
  with_cmake -DAETHER_CARGO_TARGET_DIR="$work/cargo" "$@"
  build/in_cxx
}

# A repository with what the working tree has now.
repository() {
  git init -q -b main source
  "$root/.ci/files" | tar -C "$root" -T - -c | tar -C source -x
  git -C source add -A
  git -C source -c user.name=test -c user.email=test@example.com commit -qm snapshot
}

# Usage: with_cargo run|check AETHER [OTHER_DEPENDENCY]
with_cargo() {
  cp -r "$here/rust" program
  printf '[package]\nname = "program"\nedition = "2024"\n[dependencies]\naether = %s\n%s\n' "$2" "${3:-}" >program/Cargo.toml
  cp "$root/Cargo.lock" program/
  cargo "$1" --quiet --manifest-path program/Cargo.toml
}

case $1 in
  find_package) with_cmake -DCMAKE_PREFIX_PATH="$AETHER_PREFIX"; build/in_cxx ;;
  static)
    with_cmake -DCMAKE_PREFIX_PATH="$AETHER_PREFIX" -DAETHER_STATIC=ON
    build/in_cxx
    if readelf -d build/in_c | grep libaether; then exit 1; fi
    ;;
  cuda)
    with_cmake -DCMAKE_PREFIX_PATH="$AETHER_PREFIX" -DCMAKE_CUDA_COMPILER="$AETHER_TOOLS/cuda-12.0/bin/nvcc" \
      -DCMAKE_CUDA_ARCHITECTURES=90 -DCUDAToolkit_ROOT="$AETHER_TOOLS/cuda-12.0/targets/x86_64-linux"
    grep simulation.cpp build/compile_commands.json | grep AETHER_HAS_CUDA=1
    LD_LIBRARY_PATH=$AETHER_BUILD/simulator build/in_cxx | grep CUDAHost
    ;;
  modes)
    # Files of different modes do not link.
    echo 'void use(aether::Chunk&) {}' >one.cpp
    echo 'void use(aether::Chunk&); int main() { aether::Chunk chunk; use(chunk); }' >two.cpp
    compile=(g++ -std=c++20 -I"$AETHER_PREFIX/include" -I"$AETHER_TOOLS/cuda-12.0/targets/x86_64-linux/include" -include aether/chunk/Chunk.h -c)
    "${compile[@]}" one.cpp two.cpp
    g++ one.o two.o -L"$AETHER_LIBDIR" -laether
    "${compile[@]}" -DAETHER_HAS_CUDA one.cpp
    (g++ one.o two.o -L"$AETHER_LIBDIR" -laether 2>&1 || true) | grep 'undefined reference.*cpp_mode'
    ;;
  pkg_config)
    read -ra flags < <(PKG_CONFIG_PATH=$AETHER_LIBDIR/pkgconfig pkg-config --cflags --libs aether)
    cc "$root/examples_c/views.c" "${flags[@]}" -o views
    LD_LIBRARY_PATH=$AETHER_LIBDIR ./views
    ;;
  cpack)
    cpack --config "$AETHER_BUILD/CPackConfig.cmake" -B .
    tar -xzf aether-*.tar.gz
    if find aether-*/ -name 'libcuda*' | grep .; then exit 1; fi
    mkdir tools && ln -s "$(command -v cmake)" tools/
    PATH=$work/tools:/usr/bin:/bin
    if command -v cargo; then echo "skipped: cargo is a system program here" && exit 77; fi
    with_cmake -DCMAKE_PREFIX_PATH="$(echo "$work"/aether-*/)"
    build/in_cxx
    ;;
  subdirectory)
    # With the newest CMake, which must not warn, and with the variable that conda's compilers set.
    PATH=$AETHER_TOOLS/python/bin:$PATH
    CARGO_BUILD_TARGET=$(cargo -vV | sed -n 's/^host: //p') from_source -DWAY=subdirectory -DFROM="$root" -Werror=dev
    ;;
  tutorial)
    # With the parallel HDF5, which the library itself must not link.
    cp "$here/melt/CMakeLists.txt" "$root/examples_c/melt.cpp" .
    cmake -B build -DCMAKE_PREFIX_PATH="$AETHER_PREFIX" -DHDF5_PREFER_PARALLEL=ON -DAETHER_OPTIMIZE=OFF
    cmake --build build
    readelf -d build/melt | grep libhdf5_openmpi
    if readelf -d "$AETHER_LIBDIR/libaether.so.0" | grep -E 'hdf5|mpi'; then exit 1; fi
    "$root/ctest/mpi/run.sh" mpiexec 3 build/melt 3 3 3 10 --save melt.h5
    "$root/ctest/mpi/run.sh" mpiexec 2 "$root/ctest/melt/check.sh" build/melt 3 3 3 20 --load melt.h5
    [[ -d $AETHER_TOOLS/cuda-12.0 ]] || { echo "skipped the GPU's step: there is no nvcc" && exit 77; }
    # Another test compiles and runs this file with nvcc.
    PATH=$AETHER_TOOLS/cuda-12.0/bin:$PATH cmake -B gpu -DCMAKE_PREFIX_PATH="$AETHER_PREFIX" -DON_GPU=ON -DCMAKE_EXPORT_COMPILE_COMMANDS=ON
    grep 'nvcc.*AETHER_HAS_CUDA.*--extended-lambda.*melt.cpp' gpu/compile_commands.json
    ;;
  fortran)
    command -v gfortran || { echo "skipped: there is no gfortran" && exit 77; }
    cmake -S "$here/fortran" -B build -DCMAKE_PREFIX_PATH="$AETHER_PREFIX"
    cmake --build build
    build/in_fortran
    ;;
  fetch) repository; from_source -DWAY=fetch -DFROM="file://$work/source" ;;
  old_cargo)
    printf '#!/bin/sh\necho cargo 1.60.0\n' >cargo && chmod +x cargo
    (cmake -S "$root" -B old -DAETHER_CARGO="$work/cargo" 2>&1 || true) | grep 'needs cargo .* is 1.60.0'
    (cmake -S "$root" -B none -DAETHER_CARGO="$work/missing" 2>&1 || true) | grep 'none was found'
    ;;
  rust_git)
    repository
    # The program has a cudarc of its own, for another CUDA version than the one that our tests use. The next way runs it.
    with_cargo check "{ git = \"file://$work/source\" }" \
      'cudarc = { version = "0.19", default-features = false, features = ["driver", "dynamic-loading", "cuda-13000"] }'
    ;;
  rust_package)
    repository
    cargo package --quiet --no-verify --manifest-path source/Cargo.toml --target-dir packed
    tar -xzf packed/package/aether-*.crate
    crate="{ path = \"$(echo "$work"/aether-*)\" }"
    [[ -d $AETHER_TOOLS/cuda-12.0 ]] || { with_cargo run "$crate" && exit; }
    # With a toolkit, a module is offered as machine code first, and as PTX when the simulator refuses that.
    CUDA_HOME=$AETHER_TOOLS/cuda-12.0 CUDAARCHS='90;120' LD_LIBRARY_PATH=$AETHER_BUILD/simulator AETHER_SIM_LOG=1 \
      with_cargo run "$crate" 2>&1 | tee log
    grep 'refused machine code' log
    ;;
esac
