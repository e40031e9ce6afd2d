#!/usr/bin/env bash
# Runs every host benchmark, for `make bench`, and redraws docs/performance.png. Usage: run.sh BUILD_DIR
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
python=$AETHER_TOOLS/torch/bin/python
cmake --install "$1" --prefix "$1/bench-prefix" >/dev/null
exec > >(tee "$1/bench.log")

echo "== Beside a single-threaded memcpy"
AETHER_NUM_THREADS=1 "$1/bin/host_bench"
"$1/bin/host_bench"
echo "== Beside the original"
"$python" "$here/compare.py" "$1/bench-prefix" "$AETHER_TOOLS/peers/original"
"$python" "$here/compare.py" "$1/bench-prefix" "$AETHER_TOOLS/peers/original" \
  --source "$here/numerics.cpp" --targets "$here/numerics-targets.txt"
echo "== With the cache off"
AETHER_CACHE=0 "$python" "$here/compare.py" "$1/bench-prefix" "$AETHER_TOOLS/peers/original"  alloc_touch
echo "== Loops and statements, beside OpenMP loops over pointers"
"$1/bin/loops_bench" 1000 100000 4000000
echo "== Batches, beside OpenMP loops, NumPy and PyTorch"
"$1/bin/batch_bench"
"$1/bin/batch_bench" 40000000
KMP_BLOCKTIME=5 AETHER_LIBDIR=$1/lib PYTHONPATH=$here/../ctest/peers "$python" -B "$here/indexed.py" cpu
echo "== Beside hand-written MPI"
if [[ -x $1/bin/mpi_bench ]]; then
  for bench in mpi_bench exchange_bench; do "$here/../ctest/mpi/run.sh" mpiexec 2 "$1/bin/$bench"; done
  echo "== Beside LAMMPS"
  "$python" "$here/melt.py" "$1/bin/melt_bench"
  echo "== Checkpoints, beside h5py"
  "$AETHER_TOOLS/python/bin/python" "$here/checkpoint.py" "$1/bin"
else
  echo "skipped: there is no MPI"
fi
echo "== Beside NumPy, PyTorch, Eigen and the best plain copy"
KMP_BLOCKTIME=5 "$python" "$here/sweep.py" "$1/benches/libtimers.so" --json "$1/sweep.json"
"$python" "$here/report.py" "$1/sweep.json" "$here/../docs/performance.png"
