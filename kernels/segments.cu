// Reductions of segments, and running sums. src/engine/segments/gpu.rs says how they use the totals of tiles.
//
// A warp takes a tile, and a power of two of its lanes a segment. They talk only by shuffles, and no step depends on
// timing, so a sum repeats from run to run.
#include "reducer.h"

template <bool kReal> using RowReducer = Reducer<kReal, RowStage>;

// One of so many tasks in each row.
struct Task {
    u64 row;
    u64 number;

    INLINE Task(u64 overall, u64 perRow) : row(overall / perRow), number(overall - row * perRow) {}
};

INLINE u64 warpOfGrid() { return u64{blockIdx.x} * kWarps + warpOfThread(); }
INLINE u64 warpsInGrid() { return u64{gridDim.x} * kWarps; }

INLINE bool hasBadOffset(const RowStage& job)
{
    return load<Space::Global, Bytes16>(job.gate, job.gate != nullptr).high != 0;
}

INLINE u64 offsetAt(const RowStage& job, u64 index, bool active)
{
    return loadSized<Space::Global, u64>(job.offsets + index * job.offsetBytes, job.offsetBytes, active);
}

// Joins the terms `first`, `first + lanes` and so on below `end` to a total.
template <bool kReal>
INLINE u64 joinTerms(const RowReducer<kReal>& reducer, u64 total, const char* row, u64 first, u64 end, u32 lanes)
{
#pragma unroll 1
    for (; first < end; first += u64{kAtOnce} * lanes)
        total = reducer.joinTree(total, reducer.readOrEmpty(row, Spread(first, end, lanes, reducer.job.inputStep)));
    return total;
}

// The same for the totals of a row's tiles.
template <bool kReal>
INLINE u64 joinTiles(const RowReducer<kReal>& reducer, u64 total, u64 row, u64 first, u64 end, u32 lanes)
{
    const char* const origin = reducer.job.tileTotals + row * reducer.job.tiles * sizeof(u64);
#pragma unroll 1
    for (; first < end; first += u64{kAtOnce} * lanes) {
        const Spread spread(first, end, lanes, sizeof(u64));
        Totals totals;
#pragma unroll
        for (u32 each = 0; each < kAtOnce; ++each)
            totals.at[each] = load<Space::Global, u64>(origin + spread.offsets.at[each], spread.has(each));
        total = reducer.joinTree(total, reducer.orEmpty(totals, spread));
    }
    return total;
}

// Whether one segment covers the tile that starts at this term.
INLINE bool isCovered(const RowStage& job, u64 first)
{
    // A search for the last segment that starts no later.
    u64 segment = 0;
    for (u64 candidates = job.segments; candidates > 1;) {
        const u64 half = candidates / 2;
        segment += offsetAt(job, segment + half, true) <= first ? half : 0;
        candidates -= half;
    }
    return offsetAt(job, segment, true) <= first && first + kTileTerms <= offsetAt(job, segment + 1, true);
}

// With offsets, only for the tiles that will be needed.
template <bool kReal> INLINE void totalTiles(const RowStage& job)
{
    if (hasBadOffset(job)) return;
    const RowReducer<kReal> reducer{job};
    for (u64 overall = warpOfGrid(); overall < job.inputRows.count * job.tiles; overall += warpsInGrid()) {
        const Task tile(overall, job.tiles);
        const u64 first = tile.number * kTileTerms;
        if (job.offsets != nullptr && !isCovered(job, first)) continue;
        const char* const row = job.input + offsetOf(job.inputRows, tile.row);
        const u64 own = joinTerms(reducer, reducer.empty(), row, first + laneOfThread(), first + kTileTerms, kWarp);
        GlobalList<u64>{job.tileTotals}.set(overall, joinWarp(reducer, own), laneOfThread() == 0);
    }
}

// One lane's share of the terms from `begin` up to `end`.
template <bool kReal> INLINE u64 joinShare(const RowReducer<kReal>& reducer, u64 row, u64 begin, u64 end, u32 lane)
{
    const RowStage& job = reducer.job;
    const u32 lanes = 1U << job.laneShift;
    const char* const terms = job.input + offsetOf(job.inputRows, row);
    const u64 firstTile = (begin + kTileTerms - 1) / kTileTerms;
    const u64 endTile = end / kTileTerms;
    const bool coversTiles = firstTile < endTile;
    u64 total = joinTiles(reducer, reducer.empty(), row, firstTile + lane, endTile, lanes);
    // The terms before the tiles, and then those after them.
    u64 first = begin;
    u64 last = coversTiles ? firstTile * kTileTerms : end;
#pragma unroll 1
    for (u32 sides = coversTiles ? 2 : 1; sides > 0; --sides) {
        total = joinTerms(reducer, total, terms, first + lane, last, lanes);
        first = endTile * kTileTerms;
        last = end;
    }
    return total;
}

template <bool kReal> INLINE void reduceSegments(const RowStage& job)
{
    if (hasBadOffset(job)) return;
    const RowReducer<kReal> reducer{job};
    const u32 lanes = 1U << job.laneShift;
    const u32 lane = laneOfThread() & (lanes - 1);
    const u32 perWarp = kWarp >> job.laneShift;
    const u64 count = job.inputRows.count * job.segments;
    for (u64 first = warpOfGrid() * perWarp; first < count; first += warpsInGrid() * perWarp) {
        const u64 overall = first + (laneOfThread() >> job.laneShift);
        const bool active = overall < count;
        const Task segment(overall, job.segments);
        const u64 begin = offsetAt(job, segment.number, active);
        const u64 end = offsetAt(job, segment.number + 1, active);
        const u64 own = joinShare(reducer, segment.row, begin, end, lane);
        const Values<u64, 1> total{{reducer.joining([&](auto join) {
            u64 joined = own;
            for (u32 distance = 1; distance < lanes; distance *= 2)
                joined = join(joined, exchangeInWarp(joined, distance));
            return joined;
        })}};
        const u64 bits = begin < end ? reducer.finish(total).at[0] : job.emptyEntry;
        char* const row = job.results + offsetOf(job.outputRows, segment.row);
        char* const entry = row + static_cast<i64>(segment.number) * job.outputStep;
        storeSized<Space::Global>(entry, job.output.size, bits, active && lane == 0);
    }
}

// Returns `base` plus the terms of the lanes up to this one, and adds those of all lanes to `base`.
template <bool kReal> INLINE u64 runThroughWarp(u64 term, u64& base)
{
    constexpr auto add = RowReducer<kReal>::add;
    u64 sum = term;
    u64 total = term;
#pragma unroll
    for (u32 distance = 1; distance < kWarp; distance *= 2) {
        const u64 other = exchangeInWarp(total, distance);
        sum = (laneOfThread() & distance) != 0 ? add(other, sum) : sum;
        total = add(total, other);
    }
    sum = add(base, sum);
    base = add(base, total);
    return sum;
}

// The totals of the tiles have become their running sums.
template <bool kReal> INLINE void runSums(const RowStage& job)
{
    const RowReducer<kReal> reducer{job};
    const u64 tiles = (job.length + kTileTerms - 1) / kTileTerms;
    for (u64 overall = warpOfGrid(); overall < job.inputRows.count * tiles; overall += warpsInGrid()) {
        const Task tile(overall, tiles);
        const char* const terms = job.input + offsetOf(job.inputRows, tile.row);
        char* const entries = job.results + offsetOf(job.outputRows, tile.row);
        const u64 carry = GlobalList<u64>{job.tileTotals}.get(tile.row * job.tiles + tile.number - 1, tile.number > 0);
        const u64 end = min(job.length, (tile.number + 1) * kTileTerms);
        u64 base = 0;
#pragma unroll 1
        for (u64 first = tile.number * kTileTerms; first < end; first += u64{kAtOnce} * kWarp) {
            const u64 own = first + laneOfThread();
            Totals sums = reducer.readOrEmpty(terms, Spread(own, end, kWarp, job.inputStep));
#pragma unroll
            for (u64& sum : sums.at) sum = reducer.add(carry, runThroughWarp<kReal>(sum, base));
            reducer.write(entries, Spread(own, end, kWarp, job.outputStep), sums);
        }
    }
}

KERNEL(real_tiles, RowStage, totalTiles<true>)
KERNEL(real_segments, RowStage, reduceSegments<true>)
KERNEL(real_running, RowStage, runSums<true>)
KERNEL(integer_tiles, RowStage, totalTiles<false>)
KERNEL(integer_segments, RowStage, reduceSegments<false>)
KERNEL(integer_running, RowStage, runSums<false>)
