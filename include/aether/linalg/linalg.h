// Factorisations of one small matrix by one thread, for float and double, on the host and in kernels.
//
// An operand is a pointer or a flat array in row-major order, an array of arrays, an Item, a sample v[i], or, as an
// input, rt::transposed(x) or a lazy expression, which is evaluated as expr/Rt.h says. A static shape must match. A
// right-hand side or a solution may have the other floating type, and an output may be an input.
#pragma once

#include "aether/expr/Rt.h"
#include "aether/linalg/Cholesky.h"
#include "aether/linalg/Eigh.h"
#include "aether/linalg/Lu.h"
