// The rules of casting, which are those of src/engine/cpu/number.rs.
#pragma once

#include "job.h"

struct Bool {
    u8 bits;
};
struct F16 {
    u16 bits;
};
struct Bf16 {
    u16 bits;
};

template <class To, class From> INLINE To bitCast(From from)
{
    static_assert(sizeof(To) == sizeof(From));
    To to;
    memcpy(&to, &from, sizeof to);
    return to;
}

// A value as a built-in number, without loss.
template <class T> INLINE T widen(T value) { return value; }
INLINE u8 widen(Bool value) { return value.bits != 0; }
INLINE float widen(Bf16 value) { return bitCast<float>(u32{value.bits} << 16); }

#ifdef __CUDACC__
INLINE float widen(F16 value)
{
    float wide;
    asm("cvt.f32.f16 %0, %1;" : "=f"(wide) : "h"(value.bits));
    return wide;
}

INLINE F16 roundToF16(float value)
{
    F16 narrow;
    asm("cvt.rn.f16.f32 %0, %1;" : "=h"(narrow.bits) : "f"(value));
    return narrow;
}
#else // The simulated driver compiles the kernels for the host.
INLINE float widen(F16 value) { return static_cast<float>(bitCast<_Float16>(value)); }
INLINE F16 roundToF16(float value) { return bitCast<F16>(static_cast<_Float16>(value)); }
#endif

template <class T> constexpr bool kIsFloat = T(0.5) != T(0);

// A built-in number as a `To`.
template <class To> struct Convert {
    template <class From> static INLINE To from(From value)
    {
        if constexpr (kIsFloat<From> && !kIsFloat<To>) {
            constexpr bool isSigned = To(-1) < To(0);
            constexpr u64 highest = ~u64{0} >> (64 - 8 * sizeof(To) + isSigned);
            constexpr To lowest = isSigned ? To(~highest) : To(0);
            if (value != value) return 0;
            if (value >= From((highest >> 1) + 1) * 2) return To(highest);
            if (value <= From(lowest)) return lowest;
        }
        return static_cast<To>(value);
    }
};

template <> struct Convert<Bool> {
    template <class From> static INLINE Bool from(From value) { return {value != 0}; }
};

template <> struct Convert<F16> {
    template <class From> static INLINE F16 from(From value) { return roundToF16(static_cast<float>(value)); }
};

template <> struct Convert<Bf16> {
    template <class From> static INLINE Bf16 from(From value)
    {
        const float single = static_cast<float>(value);
        const u32 bits = bitCast<u32>(single);
        return {u16(single != single ? bits >> 16 | 0x40 : (bits + 0x7fff + (bits >> 16 & 1)) >> 16)};
    }
};
