// One stage of a reduction. src/engine/reduce/gpu.rs says how the threads are laid out.
//
// A thread has eight values at a time: terms of one result, or where a result has few terms, one term each of eight
// results. Totals are 64 bits. For a sum they are doubles or integers; for an extreme they are keys, of which the least
// wins. No step depends on timing, so a sum repeats from run to run.
#include "block.h"
#include "compute.h"

constexpr u32 kAtOnce = 8;
constexpr u32 kRounds = 8;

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
            for (u32 each = 1; each < kAtOnce; ++each) offsets.at[each] = offsets.at[each - 1] + spacing * walk.strides[0];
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
    INLINE Totals lift(const Totals& raw) const
    {
        using Numbers = std::conditional_t<kReal, Reals<u64, double>, Integers<u64>>;
        using Work = typename Numbers::Work;
        auto values = Numbers{{job.formula}}.decode(job.formula.types[1], raw);
        if (job.op == Reduce::SumSquares) values = values.map([](Work value) { return value * value; });
        if (isSum()) return values.map(bitCast<u64, Work>);
        return values.map([&](Work value) { return value != value ? 0 : keyOf(bitCast<u64>(value)); });
    }

    // These bits turn a value that is not a negative double into its key, and back. The key 0 is that of a NaN.
    INLINE u64 flipped() const
    {
        const u64 ascending = kReal || job.formula.work == NumberKind::Signed ? kSign : 0;
        return job.op == Reduce::Min ? ascending : ~ascending;
    }

    // The magnitude of a negative double orders the other way round.
    static INLINE u64 mirrored(u64 bits) { return kReal && (bits & kSign) != 0 ? bits ^ ~kSign : bits; }
    INLINE u64 keyOf(u64 bits) const { return mirrored(bits) ^ flipped(); }
    INLINE u64 valueOf(u64 key) const { return mirrored(key ^ flipped()); }
};

// Up to 64 terms, `first`, `first + lanes` and so on, as eight trees of eight.
template <bool kReal> INLINE u64 joinTerms(const Reducer<kReal>& reducer, const char* origin, u64 first)
{
    const ReduceStage& job = reducer.job;
    u64 total = reducer.empty();
#pragma unroll 1
    for (u32 round = 0; round < kRounds && first < job.terms.count; ++round) {
        const Spread spread(job.terms, first, job.lanes);
        Totals terms = reducer.read(origin, spread);
        if (!spread.has(kAtOnce - 1)) {
#pragma unroll
            for (u32 each = 0; each < kAtOnce; ++each) terms.at[each] = spread.has(each) ? terms.at[each] : reducer.empty();
        }
        total = reducer.joining([&](auto join) {
            const u64* const at = terms.at;
            const u64 earlier = join(join(at[0], at[1]), join(at[2], at[3]));
            const u64 later = join(join(at[4], at[5]), join(at[6], at[7]));
            return join(total, join(earlier, later));
        });
        first += job.lanes * kAtOnce;
    }
    return total;
}

// As a tree in shared memory. Lane 0 gets the total.
template <bool kReal> INLINE u64 joinLanes(const Reducer<kReal>& reducer, u64 total, u32 lane, bool active)
{
    const ReduceStage& job = reducer.job;
    const SharedList<u64> totals{sharedMemory()};
    const u32 distance = job.lanesFirst != 0 ? 1 : job.width;
#pragma unroll 1
    for (u32 half = kThreads / 2; half > 0; half /= 2) {
        if (half >= job.lanes) continue;
        totals.set(threadIdx.x, total, lane >= half && lane < 2 * half);
        barrier();
        if (active && lane < half && lane + half < job.lanes) {
            const u64 other = totals.get(threadIdx.x + half * distance);
            total = reducer.joining([&](auto join) { return join(total, other); });
        }
    }
    // The next task may write what the last step has read.
    barrier();
    return total;
}

template <bool kReal> INLINE void reduceMany(const ReduceStage& job)
{
    const Reducer<kReal> reducer{job};
    const u32 column = job.lanesFirst != 0 ? threadIdx.x / job.lanes : threadIdx.x % job.width;
    const u32 lane = job.lanesFirst != 0 ? threadIdx.x % job.lanes : threadIdx.x / job.width;
    for (u64 task = blockIdx.x; task < job.groups * job.splits; task += gridDim.x) {
        const u64 result = task % job.groups * job.width + column;
        const u64 split = task / job.groups;
        const bool active = column < job.width && lane < job.lanes && result < job.results.count;
        const u64 first = active ? split * job.lanes * kRounds * kAtOnce + lane : job.terms.count;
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
