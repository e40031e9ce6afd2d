#!/usr/bin/env bash
# The peers that are too large for CI. Usage: torch_and_jax.sh BUILD_DIR
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
torch=$AETHER_TOOLS/torch
g++ -std=c++20 -I"$here/.." -I"$here/../../include" -isystem "$torch/include" "$here/torch_test.cpp" -o "$1/torch_test" \
  -L"$1/lib" -L"$torch/lib" -Wl,-rpath,"$1/lib:$torch/lib" -laether -ltorch_cpu -lc10 -lgtest_main -lgtest
"$1/torch_test"
AETHER_LIBDIR=$1/lib "$AETHER_TOOLS/python/bin/python" "$here/exchange_test.py" jax
