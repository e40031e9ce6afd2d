// Casts and arithmetic that work in f32.
#include "compute.h"
#include "dense.h"
#include "tiled.h"
#include "turn.h"

KERNEL(single_dense, Dense, dense<Compute<Reals<u32, float>>>)
KERNEL(single_turn, Turn, turn<Compute<Reals<u32, float>>>)
KERNEL(single_tiled, Tiled, tiled<Compute<Reals<u32, float>>>)
