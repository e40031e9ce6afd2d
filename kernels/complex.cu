// Casts and scaled conversions to a complex type.
#include "compute.h"
#include "dense.h"
#include "tiled.h"

KERNEL(complex_dense, Dense, dense<Compute<Complexes>>)
KERNEL(complex_tiled, Tiled, tiled<Compute<Complexes>>)
