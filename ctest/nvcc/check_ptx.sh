#!/usr/bin/env bash
# Builds consumer.cu without warnings, and looks for the promised accesses in each kernel's PTX.
# Usage: check_ptx.sh NVCC INCLUDE_DIR LIBRARY_DIR
set -euo pipefail
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
"$1" -std=c++20 -O2 -arch=sm_90 -Werror all-warnings -I"$2" --keep --keep-dir "$work" "$(dirname "$0")/consumer.cu" \
  -L"$3" -laether -o "$work/consumer"

has() {
  sed -n "/\.entry $1(/,/^}/p" "$work/consumer.ptx" >"$work/entry"
  grep -q "$2" "$work/entry" || { echo "$1 has no $2" && exit 1; }
}
has readOnlyViews 'ld.global.nc.f64'
for kernel in doubleBundles floatBundles; do
  has $kernel 'ld.global.\(v2..64\|v4..32\)'
  has $kernel 'st.global.\(v2..64\|v4..32\)'
done
has tables 'ld.global.nc.f64'
has tables 'tex.1d'
has tables 'st.volatile.shared'
has append 'atom.global.add'
if grep -m 1 '\.local' "$work/consumer.ptx"; then echo "a value has left the registers" && exit 1; fi
