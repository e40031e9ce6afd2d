// Scaled conversions of integers that a double cannot hold. src/engine/number/exact.rs has the same rules.
#pragma once

#include "compute.h"

struct Exactly {
    using Raw = u64;
    __extension__ typedef unsigned __int128 Magnitude; // NOLINT(modernize-use-using): __extension__ needs a typedef
    struct Work {
        Magnitude magnitude;
        bool negative;
    };

    const KernelFormula& formula;

    INLINE Work scale() const { return {formula.scale, false}; }
    INLINE Work subtract(Work a, Work b) const { return add(a, {b.magnitude, !b.negative}); }

    INLINE Work add(Work a, Work b) const
    {
        if (a.negative == b.negative) return {a.magnitude + b.magnitude, a.negative};
        if (a.magnitude >= b.magnitude) return {a.magnitude - b.magnitude, a.negative};
        return {b.magnitude - a.magnitude, b.negative};
    }

    // For two that fit 64 bits.
    INLINE Work multiply(Work a, Work b) const
    {
        return {Magnitude{static_cast<u64>(a.magnitude)} * static_cast<u64>(b.magnitude), a.negative != b.negative};
    }

    template <int N> INLINE Values<Work, N> decode(const Type& type, const Values<Raw, N>& raw) const
    {
        return Integers<u64>{{formula}}.decode(type, raw).map([&](u64 bits) {
            const bool negative = type.kind == NumberKind::Signed && static_cast<i64>(bits) < 0;
            return Work{negative ? 0 - bits : bits, negative};
        });
    }

    template <int N> INLINE Values<Raw, N> encode(const Type& type, const Values<Work, N>& values) const
    {
        if (type.kind == NumberKind::Bool) return values.map([](Work value) { return Raw{value.magnitude != 0}; });
        if (type.kind == NumberKind::Signed || type.kind == NumberKind::Unsigned)
            return values.map([&](Work value) { return saturated(value, type); });
        return Reals<u64, double>{{formula}}.encode(type, values.map([](Work value) { return toDouble(value); }));
    }

private:
    static INLINE Raw saturated(Work value, const Type& type)
    {
        const bool isSigned = type.kind == NumberKind::Signed;
        const u64 highest = ~u64{0} >> (64 - 8 * type.size + (isSigned ? 1 : 0));
        const u64 deepest = isSigned ? highest + 1 : 0;
        const u64 limit = value.negative ? deepest : highest;
        const u64 magnitude = value.magnitude < limit ? static_cast<u64>(value.magnitude) : limit;
        return value.negative ? 0 - magnitude : magnitude;
    }

    static INLINE double toDouble(Work value)
    {
        const auto high = static_cast<double>(static_cast<u64>(value.magnitude >> 64));
        const double magnitude = high * 0x1p64 + static_cast<double>(static_cast<u64>(value.magnitude));
        return value.negative ? 0 - magnitude : magnitude;
    }
};
