// Casts and arithmetic that work in f32.
#include "compute.h"
#include "direct.h"
#include "tiled.h"

KERNEL(single_direct, Direct, direct<Compute<Reals<u32, float>>>)
KERNEL(single_tiled, Tiled, tiled<Compute<Reals<u32, float>>>)
