// From the number of an iteration to its addresses.
#pragma once

#include "argument.h"

// Removes the lowest digit of `number`, which is below 2^31, and returns it. It takes one multiplication.
INLINE u32 takeDigit(const Divisor& base, u32& number)
{
    const u32 whole = number;
    number = (highProduct(whole, base.multiplier) + whole) >> base.shift;
    return whole - number * base.value;
}

INLINE void advance(const KernelNest& nest, Addresses& addresses, u32 level, u32 steps)
{
#pragma unroll
    for (int operand = 0; operand < kOperands; ++operand)
        addresses.of[operand] += steps * nest.loops[level].strides[operand];
}

// Where an iteration of the loops from `first` on is.
INLINE Addresses addressesAt(const KernelNest& nest, u32 iteration, u32 first)
{
    Addresses addresses = nest.origins;
#pragma unroll 1
    for (u32 level = first; level < nest.rank; ++level)
        advance(nest, addresses, level, takeDigit(nest.loops[level].extent, iteration));
    return addresses;
}
