// The arguments of the kernels. src/engine/gpu/argument.rs has the same structs, and says what each field means.
#pragma once

#include "device.h"

constexpr int kOperands = 4;
constexpr int kMaxLoops = 9;
constexpr int kPatternBytes = 256;

// Divides numbers below 2^31 with one multiplication.
struct Divisor {
    u32 value, multiplier, shift;

    // Removes the lowest digit of `number` in this base, and returns it.
    INLINE u32 takeDigit(u32& number) const
    {
        const u32 whole = number;
        number = (highProduct(whole, multiplier) + whole) >> shift;
        return whole - number * value;
    }
};

struct Minifloat {
    u16 mantissaBits, bias, largest, overflow, nan, sign;
};

enum class NumberKind : u32 { Bool, Signed, Unsigned, F16, Bf16, Fp8, E8m0, F32, F64, Complex64, Complex128 };
enum class Operation : u32 { Convert, Add, Sub, Scale, AddScaled, SubScaled, Multiply, MultiplyAdd };
enum class Rounding : u32 { TowardZero, Nearest, Down };

struct Type {
    NumberKind kind;
    u32 size;
    Minifloat format;
};

struct KernelFormula {
    u64 scale;
    Operation operation;
    NumberKind work;
    u32 operands;
    Rounding rounding;
    Type types[kOperands];
};

struct KernelLoop {
    Divisor extent;
    i64 strides[kOperands];
};

struct Addresses {
    char* of[kOperands];
};

struct KernelNest {
    Addresses origins;
    KernelLoop loops[kMaxLoops];
    u32 rank;
    u32 count;

    // Where an iteration of the loops from `first` on is.
    INLINE Addresses at(u32 iteration, u32 first) const
    {
        Addresses addresses = origins;
#pragma unroll 1
        for (u32 level = first; level < rank; ++level) step(addresses, level, loops[level].extent.takeDigit(iteration));
        return addresses;
    }

    INLINE void step(Addresses& addresses, u32 level, u32 steps) const
    {
#pragma unroll
        for (int operand = 0; operand < kOperands; ++operand)
            addresses.of[operand] += steps * loops[level].strides[operand];
    }
};

struct Direct {
    KernelNest nest;
    KernelFormula formula;
    u32 width;
    u32 packed;
};

struct Fill {
    Direct direct;
    u32 pattern[kPatternBytes / 4];
};

struct RowLoop {
    Divisor extent;
    i64 stride;
};

struct BoxSide {
    RowLoop loops[kMaxLoops];
    i64 start;
    u32 rank;
    u32 rows;
    u32 rowBytes;
    u32 word;
    Divisor wordsPerRow;
    u32 ragged;
    u32 stage;
    u32 skew;
    u32 skewShift;
    u32 table;
    u32 firstSlot;
};

struct BoxLoop {
    Divisor extent;
    i32 slots[kOperands];
};

struct Tiled {
    KernelNest boxes;
    KernelFormula formula;
    BoxSide sides[kOperands];
    BoxLoop loops[kMaxLoops];
    u32 rank;
    u32 rowRank;
};
