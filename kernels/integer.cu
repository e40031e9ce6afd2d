// Casts and arithmetic among integers of up to 4 or up to 8 bytes, and their exact scaling.
#include "compute.h"
#include "dense.h"
#include "exact.h"
#include "tiled.h"
#include "turn.h"

KERNEL(integer4_dense, Dense, dense<Compute<Integers<u32>>>)
KERNEL(integer4_turn, Turn, turn<Compute<Integers<u32>>>)
KERNEL(integer4_tiled, Tiled, tiled<Compute<Integers<u32>>>)
KERNEL(integer8_dense, Dense, dense<Compute<Integers<u64>>>)
KERNEL(integer8_turn, Turn, turn<Compute<Integers<u64>>>)
KERNEL(integer8_tiled, Tiled, tiled<Compute<Integers<u64>>>)
KERNEL(exact_dense, Dense, dense<Compute<Exactly>>)
KERNEL(exact_tiled, Tiled, tiled<Compute<Exactly>>)
