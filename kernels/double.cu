// Casts and arithmetic that work in f64.
#include "compute.h"
#include "dense.h"
#include "tiled.h"
#include "turn.h"

KERNEL(double_dense, Dense, dense<Compute<Reals<u64, double>>>)
KERNEL(double_turn, Turn, turn<Compute<Reals<u64, double>>>)
KERNEL(double_tiled, Tiled, tiled<Compute<Reals<u64, double>>>)
