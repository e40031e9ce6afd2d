// Casts and arithmetic that work in f64.
#include "compute.h"
#include "direct.h"
#include "tiled.h"

KERNEL(double_direct, Direct, direct<Compute<Reals<u64, double>>>)
KERNEL(double_tiled, Tiled, tiled<Compute<Reals<u64, double>>>)
