// The real kernels' source, compiled for the host.
// NOLINTBEGIN(bugprone-suspicious-include)
#include "complex.cu"
#include "double.cu"
#include "indexed.cu"
#include "integer.cu"
#include "move.cu"
#include "records.cu"
#include "reduce.cu"
#include "single.cu"
#include "sort.cu"
// NOLINTEND(bugprone-suspicious-include)
