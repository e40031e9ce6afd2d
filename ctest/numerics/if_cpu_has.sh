#!/usr/bin/env bash
# Runs a test, or reports it as skipped if the CPU lacks a feature. Usage: if_cpu_has.sh 'FEATURE...' PROGRAM
for feature in $1; do
  grep -qw "$feature" /proc/cpuinfo || { echo "skipped: this CPU lacks $feature" && exit 77; }
done
exec "${@:2}"
