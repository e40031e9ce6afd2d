// Copies and fills, in words of up to 4 or up to 16 bytes.
#include "compute.h"
#include "dense.h"
#include "tiled.h"
#include "turn.h"

KERNEL(move4_dense, Dense, dense<Move<u32>>)
KERNEL(move4_turn, Turn, turn<Move<u32>>)
KERNEL(move4_tiled, Tiled, tiled<Move<u32>>)
KERNEL(move16_dense, Dense, dense<Move<Bytes16>>)
KERNEL(move16_turn, Turn, turn<Move<Bytes16>>)
KERNEL(move16_tiled, Tiled, tiled<Move<Bytes16>>)
KERNEL(fill4, Fill, fill<Move<u32>>)
KERNEL(fill16, Fill, fill<Move<Bytes16>>)
