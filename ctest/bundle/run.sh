#!/usr/bin/env bash
# Runs the CUDA tests and benchmarks on this machine's GPUs, and exits non-zero if any result is wrong. It needs glibc
# 2.34 or newer, and uses compute-sanitizer, PyTorch and CuPy where they are installed. A step that is still
# running after DEADLINE seconds from the start (290) is stopped, and fails.
# With --simulator it only shows that the bundle works: the timings then mean nothing.
set -uo pipefail
cd "$(dirname "$0")" || exit
export AETHER_LIBDIR=$PWD/lib AETHER_EXPECT_DRIVER=gpu LD_LIBRARY_PATH=$PWD/lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}
mebibytes=256 runtime=$PWD/runtime suite='*' batches='-*/Host'
if [[ ${1:-} == --simulator ]]; then
  AETHER_EXPECT_DRIVER=simulator LD_LIBRARY_PATH=$PWD/simulator:$LD_LIBRARY_PATH mebibytes=1 runtime=$PWD/simulator
  suite='Ptx*:Streams*' batches='Queued*'
fi

failed=()
step() {
  echo "=== $* (at $SECONDS s)"
  local left=$((${DEADLINE:-290} - SECONDS))
  ((left > 0)) && timeout "$left" "$@" || failed+=("$*")
}

# Only other people's tools may be missing.
has() {
  "$@" >/dev/null 2>&1 || { echo "=== skipped: what needs '$*'" && return 1; }
}

# The benchmark goes first, with the driver's cache of compiled kernels off, to time the first launch.
CUDA_CACHE_DISABLE=1 step bin/gpu_bench $mebibytes
step bin/cuda_test --gtest_brief=1 --gtest_filter="$suite"
step bin/batch_test --gtest_brief=1 --gtest_filter=$batches
step bin/cuda_mode_test --gtest_brief=1
for program in consumer loops numerics; do LD_LIBRARY_PATH=$runtime:$LD_LIBRARY_PATH step bin/$program; done
if [[ $AETHER_EXPECT_DRIVER == simulator ]]; then
  echo "=== skipped on the simulator: most of the suites, PyTorch, CuPy and compute-sanitizer"
else
  if has python3 -c 'import torch; assert torch.cuda.is_available()'; then
    step python3 gpu_sweep.py
    step python3 indexed.py cuda
  fi
  has python3 --version && step python3 gpu_peers.py
  if has compute-sanitizer --version; then
    sanitize() { step compute-sanitizer --error-exitcode 1 --report-api-errors no --tool "$1" bin/cuda_test --gtest_brief=1 --gtest_filter="$2"; }
    AETHER_CACHE=0 sanitize memcheck 'Edges*:Engine.Copies*:Engine.Scaled*:Engine.Fills*'
    sanitize racecheck 'Edges*:Engine.EveryItem*:Engine.Overlap*'
  fi
fi
for each in "${failed[@]}"; do echo "FAILED: $each"; done
((${#failed[@]} == 0))
