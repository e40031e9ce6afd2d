#!/usr/bin/env bash
# Writes BUILD_DIR/aether-gpu-bundle.tar.gz. Usage: pack.sh BUILD_DIR CUDA_DIR PROGRAM...
set -euo pipefail
root=$(cd "$(dirname "$0")/../.." && pwd)
bundle=$1/aether-gpu-bundle
rm -rf "$bundle"
mkdir -p "$bundle"/{bin,lib,simulator}
for program in "${@:3}"; do strip -o "$bundle/bin/$program" "$1/bin/$program"; done
for library in libcuda.so.1 libcudart.so.12; do strip -o "$bundle/simulator/$library" "$1/simulator/$library"; done
mkdir "$bundle/runtime"
cp "$2/lib/libcudart.so.12" "$bundle/runtime/"
cp -P "$1"/lib/libaether.so* "$bundle/lib/"
cp "$root"/ctest/{bundle/run.sh,peers/binding.py} "$root"/benches/{gpu_peers,gpu_sweep,indexed,cases}.py "$bundle/"
tar -czf "$bundle.tar.gz" -C "$1" aether-gpu-bundle
size=$(stat -c %s "$bundle.tar.gz")
echo "$bundle.tar.gz: $((size / 1000000 + 1)) MB"
((size < 50000000))
