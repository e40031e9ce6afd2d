// Copies and fills, in words of up to 4 or up to 16 bytes.
#include "compute.h"
#include "direct.h"
#include "tiled.h"

KERNEL(move4_direct, Direct, direct<Move<u32>>)
KERNEL(move4_tiled, Tiled, tiled<Move<u32>>)
KERNEL(move16_direct, Direct, direct<Move<Bytes16>>)
KERNEL(move16_tiled, Tiled, tiled<Move<Bytes16>>)
KERNEL(fill4, Fill, fill<Move<u32>>)
KERNEL(fill16, Fill, fill<Move<Bytes16>>)
