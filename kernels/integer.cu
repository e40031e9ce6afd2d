// Casts and arithmetic among integers of up to 4 or up to 8 bytes, and their exact scaling.
#include "compute.h"
#include "direct.h"
#include "exact.h"
#include "tiled.h"

KERNEL(integer4_direct, Direct, direct<Compute<Integers<u32>>>)
KERNEL(integer4_tiled, Tiled, tiled<Compute<Integers<u32>>>)
KERNEL(integer8_direct, Direct, direct<Compute<Integers<u64>>>)
KERNEL(integer8_tiled, Tiled, tiled<Compute<Integers<u64>>>)
KERNEL(exact_direct, Direct, direct<Compute<Exactly>>)
KERNEL(exact_tiled, Tiled, tiled<Compute<Exactly>>)
