// The entry points. After a change to this folder, `make kernels` writes kernels.ptx again.
#include "elementwise.h"
#include "layout.h"

// The simulated driver defines its own, to list the kernels.
#ifndef KERNEL
#define KERNEL(name, ...)                                                                                              \
    extern "C" __global__ void __launch_bounds__(kThreads) name(const Job job) { __VA_ARGS__(job); }
#endif

#define KERNELS_FOR_WORD(bytes, Word)                                                                                  \
    KERNEL(copy_##bytes, copy<Word>)                                                                                   \
    KERNEL(fill_##bytes, fill<Word>)                                                                                   \
    KERNEL(transpose_##bytes, transpose<Word>)                                                                         \
    KERNEL(interleave_##bytes, regroup<Word, true>)                                                                    \
    KERNEL(deinterleave_##bytes, regroup<Word, false>)

KERNELS_FOR_WORD(1, u8)
KERNELS_FOR_WORD(2, u16)
KERNELS_FOR_WORD(4, u32)
KERNELS_FOR_WORD(8, u64)
KERNELS_FOR_WORD(16, Bytes16)

KERNEL(cast_signed, cast<i64>)
KERNEL(cast_unsigned, cast<u64>)
KERNEL(cast_f32, cast<float>)
KERNEL(cast_f64, cast<double>)

// Wrapping arithmetic does not depend on the sign.
KERNEL(math_u8, math<u8, u32>)
KERNEL(math_u16, math<u16, u32>)
KERNEL(math_u32, math<u32, u32>)
KERNEL(math_u64, math<u64, u64>)
KERNEL(math_f16, math<F16, float>)
KERNEL(math_bf16, math<Bf16, float>)
KERNEL(math_f32, math<float, float>)
KERNEL(math_f64, math<double, double>)
