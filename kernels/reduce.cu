// One stage of a reduction. src/engine/reduce/gpu.rs says how the threads are laid out.
//
// A thread's eight values are terms of one result, or where a result has few terms, one term each of eight results. No
// step depends on timing, so a sum repeats from run to run.
#include "reducer.h"

template <bool kReal> using StageReducer = Reducer<kReal, ReduceStage>;

// Joins the rounds that are whole and evenly spaced, and returns their number. The loop is compiled for each size of
// element, and has no bounds to check.
template <bool kReal>
INLINE u32 joinEvenRounds(const StageReducer<kReal>& reducer, const char* origin, u64 first, u64 end, u64& total)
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
template <bool kReal> INLINE u64 joinTerms(const StageReducer<kReal>& reducer, const char* origin, u64 first)
{
    const ReduceStage& job = reducer.job;
    u64 total = reducer.empty();
    const u64 end = min(job.terms.count, first + job.rounds * kAtOnce * job.lanes);
    first += joinEvenRounds(reducer, origin, first, end, total) * kAtOnce * job.lanes;
#pragma unroll 1
    for (; first < end; first += kAtOnce * job.lanes) {
        const Spread spread(job.terms, first, job.lanes);
        total = reducer.joinTree(total, reducer.readOrEmpty(origin, spread));
    }
    return total;
}

// For lanes that are whole warps: each joins its own, and then all of their totals.
template <bool kReal> INLINE u64 joinWarps(const StageReducer<kReal>& reducer, u64 total, u32 lane, bool active)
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
template <bool kReal> INLINE u64 joinLanes(const StageReducer<kReal>& reducer, u64 total, u32 lane, bool active)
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
    const StageReducer<kReal> reducer{job};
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
    const StageReducer<kReal> reducer{job};
    for (u64 first = blockIdx.x * kPerBlock + threadIdx.x; first < job.results.count; first += gridDim.x * kPerBlock) {
        const Spread results(job.results, first, kThreads);
        Totals totals = Totals::allOf(reducer.empty());
#pragma unroll 1
        for (u32 term = 0; term < job.terms.count; ++term) {
            const Totals terms = reducer.read(job.input + offsetOf(job.terms, term), results);
            totals = reducer.joining([&](auto join) { return totals.zip(terms, join); });
        }
        reducer.write(job.totals, Spread(job.outputs, first, kThreads), totals);
    }
}

KERNEL(real_many, ReduceStage, reduceMany<true>)
KERNEL(real_few, ReduceStage, reduceFew<true>)
KERNEL(integer_many, ReduceStage, reduceMany<false>)
KERNEL(integer_few, ReduceStage, reduceFew<false>)
