// One stage of a reduction. src/engine/reduce/gpu.rs says how the threads are laid out.
//
// Each thread joins up to 64 terms, in eights, and the lanes of a result are then joined as a tree in shared memory. No
// step depends on timing, so a sum repeats from run to run.
#include "block.h"
#include "compute.h"

constexpr u32 kTermsAtOnce = 8, kRounds = 8;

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

using Terms = Values<u64, kTermsAtOnce>;

// On the bits of doubles, or of 64-bit integers.
template <bool kReal> struct Joiner {
    const ReduceStage& job;

    INLINE bool isSum() const { return job.op == Reduce::Sum || job.op == Reduce::SumSquares; }

    // The unsigned integer that orders as a value does.
    INLINE u64 rankOf(u64 bits) const
    {
        constexpr u64 kSign = u64{1} << 63;
        if (kReal) return (bits & kSign) != 0 ? ~bits : bits | kSign;
        return job.formula.work == NumberKind::Signed ? bits ^ kSign : bits;
    }

    INLINE u64 join(u64 a, u64 b) const
    {
        const double realA = bitCast<double>(a), realB = bitCast<double>(b);
        if (isSum()) return kReal ? bitCast<u64>(realA + realB) : a + b;
        if (kReal && (realA != realA || realB != realB)) return realA != realA ? a : b;
        return (rankOf(a) < rankOf(b)) == (job.op == Reduce::Min) ? a : b;
    }

    INLINE u64 empty() const
    {
        constexpr u64 kSign = u64{1} << 63, kInfinity = 0x7ff0000000000000;
        if (isSum()) return 0;
        if (kReal) return job.op == Reduce::Min ? kInfinity : kInfinity | kSign;
        return rankOf(job.op == Reduce::Min ? ~u64{0} : 0);
    }

    INLINE Terms lift(const Terms& raw) const
    {
        const Type& type = job.formula.types[1];
        const bool squares = job.op == Reduce::SumSquares;
        if constexpr (kReal) {
            const auto values = Reals<u64, double>{{job.formula}}.decode(type, raw);
            return values.map([&](double value) { return bitCast<u64>(squares ? value * value : value); });
        } else {
            const auto values = Integers<u64>{{job.formula}}.decode(type, raw);
            return values.map([&](u64 value) { return squares ? value * value : value; });
        }
    }

    // Of the terms `first`, `first + lanes`, and so on.
    INLINE u64 joinEight(const char* origin, u64 first, bool active) const
    {
        Terms terms;
        withWord<u64>(job.formula.types[1].size, [&](auto word) {
#pragma unroll
            for (u32 each = 0; each < kTermsAtOnce; ++each) {
                const u64 number = first + u64{each} * job.lanes;
                terms.at[each] = load<Space::Global, decltype(word)>(origin + offsetOf(job.terms, number),
                                                                     active && number < job.terms.count);
            }
        });
        terms = lift(terms);
#pragma unroll
        for (u32 each = 0; each < kTermsAtOnce; ++each)
            if (first + u64{each} * job.lanes >= job.terms.count) terms.at[each] = empty();
        const u64* const at = terms.at;
        return join(join(join(at[0], at[1]), join(at[2], at[3])), join(join(at[4], at[5]), join(at[6], at[7])));
    }

    // Lane 0 gets the total.
    INLINE u64 joinLanes(u64 total, u32 lane, bool active) const
    {
        const SharedList<u64> totals{sharedMemory()};
        const u32 distance = job.lanesFirst != 0 ? 1 : job.width;
        totals.set(threadIdx.x, total);
        barrier();
        for (u32 half = kThreads / 2; half > 0; half /= 2) {
            if (half >= job.lanes) continue;
            const bool joins = active && lane < half && lane + half < job.lanes;
            const u64 other = totals.get(threadIdx.x + half * distance, joins);
            total = joins ? join(total, other) : total;
            totals.set(threadIdx.x, total, joins);
            barrier();
        }
        return total;
    }
};

template <bool kReal> INLINE void reduceStage(const ReduceStage& job)
{
    const Joiner<kReal> joiner{job};
    const u32 column = job.lanesFirst != 0 ? threadIdx.x / job.lanes : threadIdx.x % job.width;
    const u32 lane = job.lanesFirst != 0 ? threadIdx.x % job.lanes : threadIdx.x / job.width;
    const u64 groups = (job.results.count + job.width - 1) / job.width;
    const u64 termsPerRound = u64{job.lanes} * kTermsAtOnce;
    for (u64 task = blockIdx.x; task < groups * job.splits; task += gridDim.x) {
        const u64 result = task % groups * job.width + column, split = task / groups;
        const bool active = column < job.width && lane < job.lanes && result < job.results.count;
        const char* const origin = job.addresses.of[1] + offsetOf(job.results, result);
        u64 total = joiner.empty();
        u64 first = split * kRounds * termsPerRound;
#pragma unroll 1
        for (u32 round = 0; round < kRounds && first < job.terms.count; ++round) {
            total = joiner.join(total, joiner.joinEight(origin, first + lane, active));
            first += termsPerRound;
        }
        total = joiner.joinLanes(total, lane, active);
        GlobalList<u64>{job.addresses.of[0]}.set(split * job.results.count + result, total, active && lane == 0);
    }
}

KERNEL(real_stage, ReduceStage, reduceStage<true>)
KERNEL(integer_stage, ReduceStage, reduceStage<false>)
