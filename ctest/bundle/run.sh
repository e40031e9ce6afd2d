#!/usr/bin/env bash
# Runs the CUDA tests and benchmarks on this machine's GPUs, and exits non-zero if any result is wrong. It needs glibc
# 2.34 or newer, and uses nvcc, compute-sanitizer, PyTorch and CuPy where they are installed.
# With --simulator it only shows that the bundle works: the timings then mean nothing.
set -uo pipefail
cd "$(dirname "$0")" || exit
export AETHER_LIBDIR=$PWD/lib AETHER_EXPECT_DRIVER=gpu LD_LIBRARY_PATH=$PWD/lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}
mebibytes=512 architecture=native
if [[ ${1:-} == --simulator ]]; then
  AETHER_EXPECT_DRIVER=simulator LD_LIBRARY_PATH=$PWD/simulator:$LD_LIBRARY_PATH mebibytes=1 architecture=sm_90
fi

failed=()
step() {
  echo "=== $*"
  if ! command -v "$1" >/dev/null; then echo "skipped: there is no $1"; elif ! "$@"; then failed+=("$*"); fi
}

step bin/cuda_test --gtest_brief=1
step bin/cuda_mode_test --gtest_brief=1
step nvcc -std=c++20 -O2 -arch=$architecture -Iinclude consumer.cu -Llib -laether -o bin/consumer
step bin/gpu_bench $mebibytes
if [[ $AETHER_EXPECT_DRIVER == gpu ]]; then
  step bin/consumer
  step python3 gpu_peers.py
  step compute-sanitizer --error-exitcode 1 --tool racecheck bin/cuda_test --gtest_brief=1 --gtest_filter='Engine.EveryItem*:Engine.Overlap*'
  export AETHER_CACHE=0
  step compute-sanitizer --error-exitcode 1 --report-api-errors no bin/cuda_test --gtest_brief=1 --gtest_filter='Engine.*'
  step compute-sanitizer --error-exitcode 1 bin/consumer
else
  echo "skipped on the simulator: running the nvcc program, PyTorch, CuPy and compute-sanitizer"
fi
for each in "${failed[@]}"; do echo "FAILED: $each"; done
((${#failed[@]} == 0))
