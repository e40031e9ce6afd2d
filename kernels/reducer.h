// What the kernels that reduce share: how terms are read, joined and written.
//
// A thread has eight values at a time. Totals are 64 bits. For a sum they are doubles or integers; for an extreme they
// are keys, of which the least wins.
#pragma once

#include "block.h"
#include "compute.h"

constexpr u32 kAtOnce = 8;

using Totals = Values<u64, kAtOnce>;

// The outermost loop needs no division, so neither does the usual walk of one loop.
INLINE i64 offsetOf(const Walk& walk, u64 number)
{
    i64 offset = 0;
#pragma unroll 1
    for (u32 level = 0; level + 1 < walk.rank; ++level) {
        offset += static_cast<i64>(number % walk.extents[level]) * walk.strides[level];
        number /= walk.extents[level];
    }
    return offset + static_cast<i64>(number) * walk.strides[walk.rank - 1];
}

// The iterations `first`, `first + spacing` and so on of a walk.
struct Spread {
    Values<i64, kAtOnce> offsets;
    u32 spacing;
    // The walk's iterations from the first on, as far as they matter.
    u32 left;

    INLINE Spread(const Walk& walk, u64 first, u32 apart) : spacing(apart)
    {
        left = first < walk.count ? static_cast<u32>(min(walk.count - first, u64{kAtOnce * kThreads})) : 0;
        if (walk.rank == 1 || first % walk.extents[0] + (kAtOnce - 1) * spacing < walk.extents[0]) {
            offsets.at[0] = offsetOf(walk, first);
#pragma unroll
            for (u32 each = 1; each < kAtOnce; ++each)
                offsets.at[each] = offsets.at[each - 1] + spacing * walk.strides[0];
        } else {
#pragma unroll
            for (u32 each = 0; each < kAtOnce; ++each) offsets.at[each] = offsetOf(walk, first + each * spacing);
        }
    }

    // Of one loop that ends at `end`, and has this step.
    INLINE Spread(u64 first, u64 end, u32 apart, i64 step) : spacing(apart)
    {
        left = first < end ? static_cast<u32>(min(end - first, u64{kAtOnce * kThreads})) : 0;
        offsets.at[0] = static_cast<i64>(first) * step;
#pragma unroll
        for (u32 each = 1; each < kAtOnce; ++each) offsets.at[each] = offsets.at[each - 1] + spacing * step;
    }

    INLINE bool has(u32 each) const { return each * spacing < left; }
};

// A `Stage` has the `op`, a `formula` that casts the input to the working type, and the type of the `output`.
template <bool kReal, class Stage> struct Reducer {
    static constexpr u64 kSign = u64{1} << 63;

    const Stage& job;

    INLINE bool isSum() const { return job.op == Reduce::Sum || job.op == Reduce::SumSquares; }
    INLINE u64 empty() const { return isSum() ? 0 : ~u64{0}; }

    static INLINE u64 add(u64 a, u64 b)
    {
        return kReal ? bitCast<u64>(bitCast<double>(a) + bitCast<double>(b)) : a + b;
    }

    // Calls `use` with the function that joins two totals.
    template <class Use> INLINE auto joining(Use use) const
    {
        if (!isSum()) return use([](u64 a, u64 b) { return min(a, b); });
        return use([](u64 a, u64 b) { return add(a, b); });
    }

    INLINE u64 joinTree(u64 total, const Totals& terms) const
    {
        return joining([&](auto join) {
            const u64* const at = terms.at;
            const u64 earlier = join(join(at[0], at[1]), join(at[2], at[3]));
            const u64 later = join(join(at[4], at[5]), join(at[6], at[7]));
            return join(total, join(earlier, later));
        });
    }

    // From the bits of the input's elements.
    INLINE Totals lift(const Totals& raw) const
    {
        using Numbers = std::conditional_t<kReal, Reals<u64, double>, Integers<u64>>;
        using Work = typename Numbers::Work;
        auto values = Numbers{{job.formula}}.decode(job.formula.types[1], raw);
        if (job.op == Reduce::SumSquares) values = values.map([](Work value) { return value * value; });
        if (isSum()) return values.map(bitCast<u64, Work>);
        return values.map([&](Work value) { return keyOf(bitCast<u64>(value)); });
    }

    INLINE Totals read(const char* origin, const Spread& spread) const
    {
        Totals raw;
        withWord<u64>(job.formula.types[1].size, [&](auto word) {
#pragma unroll
            for (u32 each = 0; each < kAtOnce; ++each)
                raw.at[each] = load<Space::Global, decltype(word)>(origin + spread.offsets.at[each], spread.has(each));
        });
        return lift(raw);
    }

    // With the empty total for the iterations that the spread lacks.
    INLINE Totals orEmpty(Totals totals, const Spread& spread) const
    {
#pragma unroll
        for (u32 each = 0; each < kAtOnce; ++each) totals.at[each] = spread.has(each) ? totals.at[each] : empty();
        return totals;
    }

    INLINE Totals readOrEmpty(const char* origin, const Spread& spread) const
    {
        return orEmpty(read(origin, spread), spread);
    }

    // The bits of the output's elements.
    template <int N> INLINE Values<u64, N> finish(Values<u64, N> totals) const
    {
        if (!isSum()) totals = totals.map([&](u64 key) { return valueOf(key); });
        if constexpr (kReal)
            return Reals<u64, double>{{job.formula}}.encode(job.output, totals.map(bitCast<double, u64>));
        else
            return Integers<u64>{{job.formula}}.encode(job.output, totals);
    }

    INLINE void write(char* origin, const Spread& spread, const Totals& totals) const
    {
        const Totals results = finish(totals);
        withWord<u64>(job.output.size, [&](auto word) {
#pragma unroll
            for (u32 each = 0; each < kAtOnce; ++each) {
                const auto bits = resize<decltype(word)>(results.at[each]);
                store<Space::Global>(origin + spread.offsets.at[each], bits, spread.has(each));
            }
        });
    }

private:
    // These bits turn a value that is not a negative double into its key, and back.
    INLINE u64 flipped() const
    {
        const u64 ascending = kReal || job.formula.work == NumberKind::Signed ? kSign : 0;
        return job.op == Reduce::Min ? ascending : ~ascending;
    }

    // The magnitude of a negative double orders the other way round. A signed shift and a mask would be shorter, but
    // nvcc 12.0 turns those two into an unsigned `bfe`.
    static INLINE u64 mirrored(u64 bits) { return kReal && (bits & kSign) != 0 ? bits ^ ~kSign : bits; }

    // NaNs lie beyond both infinities. This many more takes the high ones round to the low end, so that any NaN wins.
    static constexpr u64 kNans = kReal ? (u64{1} << 52) - 1 : 0;

    INLINE u64 keyOf(u64 bits) const { return (mirrored(bits) ^ flipped()) + kNans; }
    INLINE u64 valueOf(u64 key) const { return mirrored((key - kNans) ^ flipped()); }
};

// Every lane of the warp gets its total.
template <bool kReal, class Stage> INLINE u64 joinWarp(const Reducer<kReal, Stage>& reducer, u64 total)
{
    return reducer.joining([&](auto join) {
#pragma unroll
        for (u32 distance = 1; distance < kWarp; distance *= 2) total = join(total, exchangeInWarp(total, distance));
        return total;
    });
}
