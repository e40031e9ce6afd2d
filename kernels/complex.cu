// Casts and scaled conversions to a complex type.
#include "compute.h"
#include "direct.h"
#include "tiled.h"

KERNEL(complex_direct, Direct, direct<Compute<Complexes>>)
KERNEL(complex_tiled, Tiled, tiled<Compute<Complexes>>)
