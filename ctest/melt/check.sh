#!/usr/bin/env bash
# Runs one process of examples_c/melt.cpp, and compares what it prints with LAMMPS. Usage: check.sh PROGRAM NX NY NZ STEPS [OPTION...]
set -euo pipefail

# The pair and kinetic energies for each atom, from LAMMPS on benches/melt.lammps.
declare -A energies=(
  ['10 10 10 100']='-5.7612035008 1.1460481934'
  ['1 2 5 100']='-5.8552459947 1.2958168331'
  ['1 1 1 100']='-6.3651931924 1.7044172368'
  ['3 3 3 20']='-5.4866930498 0.8716764855'
)
expected="$5 ${energies[${*:2:4}]}"
printed=$("$@" | tail -n 1)
# Only the first process prints.
((${OMPI_COMM_WORLD_RANK:-${PMI_RANK:-0}} == 0)) || exit 0

echo "printed $printed; LAMMPS has $expected"
awk -v printed="$printed" -v expected="$expected" 'BEGIN {
  if (split(printed, ours) != split(expected, theirs)) exit 1
  for (field in theirs) if (ours[field] !~ /^-?[0-9.]+$/ || (ours[field] - theirs[field]) ^ 2 > 1e-16) exit 1
}'
