#!/usr/bin/env bash
# Cross-builds for aarch64, and runs the engine's tests and the C and C++ suites under qemu-user. Usage: arm.sh BUILD_DIR
set -euo pipefail
build=$1
toolchain=$PWD/cmake/aarch64.cmake
export PATH=$AETHER_TOOLS/rust-arm/bin:$PATH

cmake -S /usr/src/googletest -B "$build/googletest" -DCMAKE_TOOLCHAIN_FILE="$toolchain" -DBUILD_GMOCK=OFF \
  -DCMAKE_INSTALL_PREFIX="$build/gtest" --log-level=NOTICE
cmake --build "$build/googletest" --target install >/dev/null
cmake -S . -B "$build" -DCMAKE_TOOLCHAIN_FILE="$toolchain" -DBUILD_TESTING=ON -DGTest_DIR="$build/gtest/lib/cmake/GTest" \
  -DAETHER_CARGO="$AETHER_TOOLS/rust-arm/bin/cargo" -DCMAKE_DISABLE_FIND_PACKAGE_MPI=ON --log-level=NOTICE
cmake --build "$build" -j "$(nproc)"
ctest --output-on-failure --no-tests=error -j "$(nproc)" --test-dir "$build"

export CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_LINKER=aarch64-linux-gnu-gcc
export CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_RUNNER='qemu-aarch64 -L /usr/aarch64-linux-gnu'
cargo test --locked --lib --target aarch64-unknown-linux-gnu --target-dir "$build/cargo" -- engine::
