#!/usr/bin/env bash
# Looks for what is promised in each kernel of a program. Usage: check_ptx.sh DIR/consumer.ptx|DIR/numerics.ptx
set -euo pipefail
program=$(basename "$1" .ptx)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cp "$1" "$work"

kernel() { sed -n "/\.entry $1(/,/^}/p" "$work/$program.ptx" | grep . >"$work/entry"; }
has() { kernel "$1"; grep -q "$2" "$work/entry" || { echo "$1 has no $2" && exit 1; }; }
lacks() { kernel "$1"; if grep -m 1 "$2" "$work/entry"; then echo "$1 has $2" && exit 1; fi; }

if [[ $program == numerics ]]; then
  lacks draws '\.local'
  has runs 'shfl.sync.down'
  has planes 'atom.global.add.f64'
  has factorisations 'nounroll'
  # The functions that the banded kernel calls count too.
  sed -i '/\.entry \(uniforms\|draws\|runs\|planes\|factorisations\)(/,/^}/d' "$work/numerics.ptx"
  has bands 'fma.rn.f32'
  if grep -m 1 '\.f64' "$work/numerics.ptx"; then echo "banded code has a 64-bit float" && exit 1; fi
  exit
fi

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
