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
    for (u32 operand = 0; operand < kOperands; ++operand)
        addresses.of[operand] += steps * nest.loops[level].strides[operand];
}

// By an iteration of the loops from `first` on.
INLINE void advanceOuter(const KernelNest& nest, Addresses& addresses, u32 iteration, u32 first)
{
#pragma unroll 1
    for (u32 level = first; level < nest.rank; ++level)
        advance(nest, addresses, level, takeDigit(nest.loops[level].extent, iteration));
}

INLINE Addresses addressesAt(const KernelNest& nest, u32 iteration)
{
    Addresses addresses = nest.origins;
    advanceOuter(nest, addresses, iteration, 0);
    return addresses;
}

// Choosing, where an index would move the addresses out of their registers.
INLINE char* addressOf(const Addresses& addresses, u32 input)
{
    return input == 1 ? addresses.of[1] : input == 2 ? addresses.of[2] : addresses.of[3];
}
