// One stage of a reduction. src/engine/reduce/gpu.rs says how the threads are laid out.
//
// A thread has eight values at a time: terms of one result, or where a result has few terms, one term each of eight
// results. Totals are 64 bits. For a sum they are doubles or integers; for an extreme they are keys, of which the least
// wins. No step depends on timing, so a sum repeats from run to run.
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

    INLINE bool has(u32 each) const { return each * spacing < left; }
};

template <bool kReal> struct Reducer {
    static constexpr u64 kSign = u64{1} << 63;

    const ReduceStage& job;

    INLINE bool isSum() const { return job.op == Reduce::Sum || job.op == Reduce::SumSquares; }
    INLINE u64 empty() const { return isSum() ? 0 : ~u64{0}; }

    // Calls `use` with the function that joins two totals.
    template <class Use> INLINE auto joining(Use use) const
    {
        if (!isSum()) return use([](u64 a, u64 b) { return min(a, b); });
        return use([](u64 a, u64 b) { return kReal ? bitCast<u64>(bitCast<double>(a) + bitCast<double>(b)) : a + b; });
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

    // The bits of the output's elements.
    template <int N> INLINE Values<u64, N> finish(Values<u64, N> totals) const
    {
        if (!isSum()) totals = totals.map([&](u64 key) { return valueOf(key); });
        if constexpr (kReal)
            return Reals<u64, double>{{job.formula}}.encode(job.output, totals.map(bitCast<double, u64>));
        else
            return Integers<u64>{{job.formula}}.encode(job.output, totals);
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

// Joins the rounds that are whole and evenly spaced, and returns their number. The loop is compiled for each size of
// element, and has no bounds to check.
template <bool kReal>
INLINE u32 joinEvenRounds(const Reducer<kReal>& reducer, const char* origin, u64 first, u64 end, u64& total)
{
    const ReduceStage& job = reducer.job;
    const u32 left = job.terms.rank == 1 && first < end ? end - first : 0;
    const i64 step = job.lanes * job.terms.strides[0];
    const char* address = origin + static_cast<i64>(first) * job.terms.strides[0];
    u32 round = 0;
    withWord<u64>(job.formula.types[1].size, [&](auto word) {
#pragma unroll 1
        for (; (round * kAtOnce + kAtOnce - 1) * job.lanes < left; ++round) {
            Totals raw;
#pragma unroll
            for (u32 each = 0; each < kAtOnce; ++each) {
                raw.at[each] = load<Space::Global, decltype(word)>(address, true);
                address += step;
            }
            total = reducer.joinTree(total, reducer.lift(raw));
        }
    });
    return round;
}

// Up to eight terms for each round: `first`, `first + lanes` and so on.
template <bool kReal> INLINE u64 joinTerms(const Reducer<kReal>& reducer, const char* origin, u64 first)
{
    const ReduceStage& job = reducer.job;
    u64 total = reducer.empty();
    const u64 end = min(job.terms.count, first + job.rounds * kAtOnce * job.lanes);
    first += joinEvenRounds(reducer, origin, first, end, total) * kAtOnce * job.lanes;
#pragma unroll 1
    for (; first < end; first += kAtOnce * job.lanes) {
        const Spread spread(job.terms, first, job.lanes);
        Totals terms = reducer.read(origin, spread);
#pragma unroll
        for (u32 each = 0; each < kAtOnce; ++each) terms.at[each] = spread.has(each) ? terms.at[each] : reducer.empty();
        total = reducer.joinTree(total, terms);
    }
    return total;
}

// Every lane of the warp gets its total.
template <bool kReal> INLINE u64 joinWarp(const Reducer<kReal>& reducer, u64 total)
{
    return reducer.joining([&](auto join) {
#pragma unroll
        for (u32 distance = 1; distance < kWarp; distance *= 2) total = join(total, exchangeInWarp(total, distance));
        return total;
    });
}

// For lanes that are whole warps: each joins its own, and then all of their totals.
template <bool kReal> INLINE u64 joinWarps(const Reducer<kReal>& reducer, u64 total, u32 lane, bool active)
{
    const SharedList<u64> totals{sharedMemory()};
    total = joinWarp(reducer, total);
    if (reducer.job.lanes == kWarp) return total;
    totals.set(warpOfThread(), total, laneOfThread() == 0);
    barrier();
    total = active && lane < reducer.job.lanes / kWarp ? totals.get(warpOfThread() + lane) : reducer.empty();
    barrier();
    return joinWarp(reducer, total);
}

// Lane 0 gets the total. Each step in shared memory leaves an eighth of the lanes' own.
template <bool kReal> INLINE u64 joinLanes(const Reducer<kReal>& reducer, u64 total, u32 lane, bool active)
{
    const ReduceStage& job = reducer.job;
    if (job.lanesFirst != 0 && job.lanes % kWarp == 0) return joinWarps(reducer, total, lane, active);
    const SharedList<u64> totals{sharedMemory()};
    const u32 distance = job.lanesFirst != 0 ? 1 : job.width;
#pragma unroll 1
    for (u32 count = job.lanes; count > 1;) {
        const u32 kept = (count + kAtOnce - 1) / kAtOnce;
        totals.set(threadIdx.x, total);
        barrier();
        if (active && lane < kept) {
            Totals terms;
#pragma unroll
            for (u32 each = 0; each < kAtOnce; ++each) {
                const bool exists = lane + each * kept < count;
                const u64 other = totals.get(threadIdx.x + each * kept * distance, exists);
                terms.at[each] = exists ? other : reducer.empty();
            }
            total = reducer.joinTree(reducer.empty(), terms);
        }
        barrier();
        count = kept;
    }
    return total;
}

template <bool kReal> INLINE void reduceMany(const ReduceStage& job)
{
    const Reducer<kReal> reducer{job};
    u32 outer = threadIdx.x;
    const u32 inner = takeDigit(job.innerThreads, outer);
    const u32 column = job.lanesFirst != 0 ? outer : inner;
    const u32 lane = job.lanesFirst != 0 ? inner : outer;
    for (u32 task = blockIdx.x; task < job.groups.value * job.splits; task += gridDim.x) {
        u32 split = task;
        const u64 result = u64{takeDigit(job.groups, split)} * job.width + column;
        const bool active = column < job.width && lane < job.lanes && result < job.results.count;
        const u64 first = active ? u64{split} * (job.lanes * job.rounds * kAtOnce) + lane : job.terms.count;
        const u64 own = joinTerms(reducer, job.input + offsetOf(job.results, result), first);
        const Values<u64, 1> total{{joinLanes(reducer, own, lane, active)}};
        if (!active || lane != 0) continue;
        char* const address = job.totals + split * job.splitBytes + offsetOf(job.outputs, result);
        storeSized<Space::Global>(address, job.output.size, reducer.finish(total).at[0], true);
    }
}

template <bool kReal> INLINE void reduceFew(const ReduceStage& job)
{
    constexpr u64 kPerBlock = kThreads * kAtOnce;
    const Reducer<kReal> reducer{job};
    for (u64 first = blockIdx.x * kPerBlock + threadIdx.x; first < job.results.count; first += gridDim.x * kPerBlock) {
        const Spread results(job.results, first, kThreads);
        Totals totals = Totals::allOf(reducer.empty());
#pragma unroll 1
        for (u32 term = 0; term < job.terms.count; ++term) {
            const Totals terms = reducer.read(job.input + offsetOf(job.terms, term), results);
            totals = reducer.joining([&](auto join) { return totals.zip(terms, join); });
        }
        totals = reducer.finish(totals);
        const Spread outputs(job.outputs, first, kThreads);
        withWord<u64>(job.output.size, [&](auto word) {
#pragma unroll
            for (u32 each = 0; each < kAtOnce; ++each) {
                const auto bits = resize<decltype(word)>(totals.at[each]);
                store<Space::Global>(job.totals + outputs.offsets.at[each], bits, outputs.has(each));
            }
        });
    }
}

KERNEL(real_many, ReduceStage, reduceMany<true>)
KERNEL(real_few, ReduceStage, reduceFew<true>)
KERNEL(integer_many, ReduceStage, reduceMany<false>)
KERNEL(integer_few, ReduceStage, reduceFew<false>)
