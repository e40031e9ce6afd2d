#!/usr/bin/env bash
# Builds a program that was written for the original against the installed package, and compares what it prints with
# what the original made it print. Usage: check.sh PROGRAM.cpp
set -euo pipefail
program=$(mktemp)
trap 'rm -f "$program"' EXIT
g++ -std=c++20 -O1 -DAETHER_CPP_MODE=1 -fopenmp -I"$AETHER_PREFIX/include" "$1" -o "$program" \
  -L"$AETHER_LIBDIR" -laether -Wl,-rpath,"$AETHER_LIBDIR"
"$program" | diff "${1%.cpp}.expected" -
