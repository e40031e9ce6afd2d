#!/usr/bin/env bash
# Runs the tests of hawk 0.7.1, a kernel generator written for the original, on our headers, for the host target. What
# does not pass is tried on the original, and counts against us if it passes there.
# Usage: hawk.sh [TEST_FILE...]; by default, the files that need the numeric modules.
set -euo pipefail
include=$(cd "$(dirname "$0")/../../include" && pwd)
(($#)) || set -- test_{keyed_commit,grid_bind,sum_readback,diff_jump_altpath,sorted_index,emit_rolled,mat_build}.py \
  test_{broadcast_matrix,random_independence,random_op,emit_form,runtime_matrix_extents,linalg_frontend,diff_linalg}.py \
  test_{embedded_linalg,host_compile_cost}.py
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$AETHER_TOOLS/hawk"

printf '[pytest]\nmarkers =\n  gpu\n  ft\n  repo_local\n  wall_clock\n' >pytest.ini
printf '#!/bin/sh\nexec g++ "$@" -O0\n' >"$work/cxx"
chmod +x "$work/cxx"
cat >"$work/host_only.py" <<'PYTHON'
from hawk.artifact import bundle

every = bundle._native
bundle._native = lambda targets: tuple(each for each in every(targets) if each != "cuda") or every(targets)
PYTHON

# Prints "OUTCOME id" for each test. Usage: run INCLUDE_DIR LOG TEST...
run() {
  mkdir "$work/$2.cache"
  HAWK_AETHER_INCLUDE=$1 HAWK_EAGLE_INCLUDE=$AETHER_TOOLS/peers/eagle HAWK_CXX=$work/cxx HAWK_OPT_LEVEL=O0 \
    HAWK_HOST_PROFILE=native HAWK_CACHE_DIR=$work/$2.cache XDG_CACHE_HOME=$work/$2.cache TMPDIR=$work \
    OMP_NUM_THREADS=1 PYTHONPATH=$work:$PWD "$AETHER_TOOLS/python/bin/python" -B -m pytest -p host_only \
    -p no:cacheprovider -m 'not gpu' --timeout 300 -v --tb=line --continue-on-collection-errors "${@:3}" \
    >"$work/$2" 2>&1 || true
  sed -nE 's/^(tests\/\S+::.*) (PASSED|FAILED|ERROR|SKIPPED).*\[ *[0-9]+%\]$/\2 \1/p' "$work/$2"
}

run "$include" ours "${@/#/tests/}" >"$work/outcomes"
[[ -s $work/outcomes ]] || { tail -n 20 "$work/ours" && echo "no test ran" && exit 2; }
mapfile -t unpassed < <(grep -v ^PASSED "$work/outcomes" | cut -d ' ' -f 2- | sort -u)
lost=()
if ((${#unpassed[@]})); then
  mapfile -t lost < <(run "$AETHER_TOOLS/peers/original" original "${unpassed[@]}" | sed -n 's/^PASSED //p')
fi
if ((${#lost[@]})); then
  grep -hoE 'error: .*' "$work/ours" | sort | uniq -c | sort -rn | head || true
  printf '%s\n' "${lost[@]}"
fi
echo "$(grep -c ^PASSED "$work/outcomes") of hawk's $(wc -l <"$work/outcomes") tests pass; ${#lost[@]} pass only with the original"
((${#lost[@]} == 0))
