// A stable radix sort, from the lowest digit of eight bits; the offsets of bins; and the true entries of a mask.
// src/engine/sort/gpu.rs launches it.
//
// A list is cut into at most 512 segments of whole tiles. A pass counts each segment's digits, sums the counts to where
// each segment's share of each digit starts, and scatters. The scatter first sorts a tile in shared memory, so that the
// keys of one digit leave together.
#include "bits.h"
#include "block.h"
#include "loops.h"

constexpr u32 kDigitBits = 8, kDigits = 1U << kDigitBits;
constexpr u32 kKeysPerThread = 8, kTileKeys = kThreads * kKeysPerThread;
static_assert(kDigits == kThreads, "each thread looks after one digit");

INLINE u32 endOf(const Listing& job, u32 segment)
{
    const u32 end = (segment + 1) * job.segmentKeys;
    return end < job.count ? end : job.count;
}

// The unsigned integer that orders as the key does, with NaN last and the two zeros as one.
template <class Key> INLINE Key rankOf(Key key, NumberKind kind)
{
    constexpr Key kSign = Key{1} << (8 * sizeof(Key) - 1);
    constexpr Key kInfinity = static_cast<Key>(sizeof(Key) == 4 ? 0x7f800000 : 0x7ff0000000000000);
    if (kind == NumberKind::Unsigned) return key;
    if (kind == NumberKind::Signed) return key ^ kSign;
    const Key magnitude = key & ~kSign;
    if (magnitude > kInfinity) return ~Key{0};
    return key == magnitude ? kSign + magnitude : kSign - magnitude;
}

template <class Key> INLINE u32 digitOf(const Listing& job, Key key)
{
    return static_cast<u32>(rankOf(key ^ static_cast<Key>(job.toggled), job.kind) >> job.shift) % kDigits;
}

// Each warp has a stretch of the tile, so that going by warp, round and lane is going in order.
INLINE u32 placeInTile(u32 round) { return (warpOfThread() * kKeysPerThread + round) * kWarp + laneOfThread(); }

template <class T> INLINE Values<T, kKeysPerThread> loadTile(char* list, u32 tile, u32 end)
{
    Values<T, kKeysPerThread> values;
#pragma unroll
    for (u32 round = 0; round < kKeysPerThread; ++round)
        values.at[round] = GlobalList<T>{list}.get(tile + placeInTile(round), tile + placeInTile(round) < end);
    return values;
}

template <class Key> INLINE void countDigits(const Listing& job)
{
    const SharedList<u32> counts{sharedMemory()};
    for (u32 segment = blockIdx.x; segment < job.segments; segment += gridDim.x) {
        counts.set(threadIdx.x, 0);
        barrier();
        const u32 end = endOf(job, segment);
        for (u32 tile = segment * job.segmentKeys; tile < end; tile += kTileKeys) {
            const auto keys = loadTile<Key>(job.keys, tile, end);
#pragma unroll
            for (u32 round = 0; round < kKeysPerThread; ++round)
                if (tile + placeInTile(round) < end)
                    addAtomically(counts.data + digitOf(job, keys.at[round]) * sizeof(u32), 1U);
        }
        barrier();
        GlobalList<u32>{job.counts}.set(segment * kDigits + threadIdx.x, counts.get(threadIdx.x));
    }
}

// One block. Each count becomes the sum of its digit's earlier ones, and a further row gets where each digit starts.
INLINE void sumCounts(const Listing& job)
{
    constexpr u32 kRowsAtOnce = 16;
    const GlobalList<u32> counts{job.counts};
    u32 total = 0;
    for (u32 first = 0; first < job.segments; first += kRowsAtOnce) {
        Values<u32, kRowsAtOnce> rows;
#pragma unroll
        for (u32 row = 0; row < kRowsAtOnce; ++row)
            rows.at[row] = counts.get((first + row) * kDigits + threadIdx.x, first + row < job.segments);
#pragma unroll
        for (u32 row = 0; row < kRowsAtOnce; ++row) {
            counts.set((first + row) * kDigits + threadIdx.x, total, first + row < job.segments);
            total += rows.at[row];
        }
    }
    counts.set(job.segments * kDigits + threadIdx.x, scanBlock(total, sharedMemory()).before);
}

template <class Key> struct TileSorter {
    const Listing& job;
    SharedList<Key> keys{sharedMemory()};
    SharedList<u32> order{keys.data + kTileKeys * sizeof(Key)};
    // For each warp and digit: first a count, then the slot where that warp's keys of that digit start.
    SharedList<u32> tallies{order.data + kTileKeys * sizeof(u32)};
    // For each digit, from a slot to the position in the output.
    SharedList<u32> distances{tallies.data + kWarps * kDigits * sizeof(u32)};
    char* scanRoom = distances.data + kDigits * sizeof(u32);

    // The number of the warp's earlier keys with this digit.
    INLINE u32 tally(u32 digit) const
    {
        const u32 alike = lanesAlike(digit, kDigitBits);
        const u32 earlier = countBits(earlierLanes(alike));
        const u32 before = tallies.get(warpOfThread() * kDigits + digit);
        warpBarrier();
        tallies.set(warpOfThread() * kDigits + digit, before + countBits(alike), earlier == 0);
        warpBarrier();
        return before + earlier;
    }

    // `next` is where the output of this thread's digit goes on.
    INLINE void talliesToSlots(u32& next) const
    {
        Values<u32, kWarps> counts;
        u32 total = 0;
#pragma unroll
        for (u32 warp = 0; warp < kWarps; ++warp) {
            counts.at[warp] = tallies.get(warp * kDigits + threadIdx.x);
            total += counts.at[warp];
        }
        u32 slot = scanBlock(total, scanRoom).before;
        distances.set(threadIdx.x, next - slot);
        next += total;
#pragma unroll
        for (u32 warp = 0; warp < kWarps; ++warp) {
            tallies.set(warp * kDigits + threadIdx.x, slot);
            slot += counts.at[warp];
        }
    }

    // Places beyond the end get the last digit, and so the last slots.
    INLINE void sort(u32 tile, u32 end, u32& next) const
    {
        const auto ownKeys = loadTile<Key>(job.keys, tile, end);
        const auto ownOrder = loadTile<u32>(job.order, tile, job.order != nullptr ? end : 0);
        for (u32 warp = 0; warp < kWarps; ++warp) tallies.set(warp * kDigits + threadIdx.x, 0);
        barrier();
        Values<u32, kKeysPerThread> digits, ranks;
#pragma unroll
        for (u32 round = 0; round < kKeysPerThread; ++round) {
            digits.at[round] = tile + placeInTile(round) < end ? digitOf(job, ownKeys.at[round]) : kDigits - 1;
            ranks.at[round] = tally(digits.at[round]);
        }
        barrier();
        talliesToSlots(next);
        barrier();
#pragma unroll
        for (u32 round = 0; round < kKeysPerThread; ++round) {
            const u32 slot = tallies.get(warpOfThread() * kDigits + digits.at[round]) + ranks.at[round];
            keys.set(slot, ownKeys.at[round]);
            order.set(slot, job.order != nullptr ? ownOrder.at[round] : tile + placeInTile(round));
        }
        barrier();
    }

    INLINE void write(u32 count) const
    {
#pragma unroll
        for (u32 round = 0; round < kKeysPerThread; ++round) {
            const u32 slot = round * kThreads + threadIdx.x;
            const Key key = keys.get(slot);
            const u32 position = slot + distances.get(digitOf(job, key));
            GlobalList<Key>{job.sortedKeys}.set(position, key, slot < count && job.sortedKeys != nullptr);
            GlobalList<u32>{job.sortedOrder}.set(position, order.get(slot), slot < count);
        }
    }
};

template <class Key> INLINE void scatterDigits(const Listing& job)
{
    const TileSorter<Key> sorter{job};
    const GlobalList<u32> starts{job.counts};
    for (u32 segment = blockIdx.x; segment < job.segments; segment += gridDim.x) {
        u32 next = starts.get(job.segments * kDigits + threadIdx.x) + starts.get(segment * kDigits + threadIdx.x);
        const u32 end = endOf(job, segment);
        for (u32 tile = segment * job.segmentKeys; tile < end; tile += kTileKeys) {
            sorter.sort(tile, end, next);
            sorter.write(end - tile);
        }
    }
}

// A bin starts after the sorted keys that are below it, whose number a binary search builds bit by bit.
template <class Key> INLINE void findOffsets(const Listing& job)
{
    for (u32 first = blockIdx.x * kThreads; first <= job.bins; first += gridDim.x * kThreads) {
        const u32 bin = first + threadIdx.x;
        u32 below = 0;
        for (u32 step = 1U << job.shift; step > 0; step /= 2) {
            const bool inside = below + step <= job.count;
            const Key key = GlobalList<Key>{job.keys}.get(below + step - 1, inside);
            below += inside && key < bin ? step : 0;
        }
        GlobalList<u32>{job.sortedOrder}.set(bin, below, bin <= job.bins);
    }
}

INLINE void countTrue(const Listing& job)
{
    for (u32 segment = blockIdx.x; segment < job.segments; segment += gridDim.x) {
        const u32 end = endOf(job, segment);
        u32 count = 0;
        for (u32 tile = segment * job.segmentKeys; tile < end; tile += kTileKeys) {
            const auto entries = loadTile<u8>(job.keys, tile, end);
#pragma unroll
            for (u32 round = 0; round < kKeysPerThread; ++round) count += entries.at[round] != 0 ? 1 : 0;
        }
        GlobalList<u32>{job.counts}.set(segment, scanBlock(count, sharedMemory()).total, threadIdx.x == 0);
    }
}

// Returns how many it has written.
INLINE u32 writeTrueOfTile(const Listing& job, u32 tile, u32 end, u32 start)
{
    const auto entries = loadTile<u8>(job.keys, tile, end);
    Values<u32, kKeysPerThread> trueLanes;
    u32 ofWarp = 0;
#pragma unroll
    for (u32 round = 0; round < kKeysPerThread; ++round) {
        const bool isTrue = entries.at[round] != 0;
        const u32 alike = lanesAlike(isTrue ? 1 : 0, 1);
        trueLanes.at[round] = isTrue ? alike : ~alike;
        ofWarp += countBits(trueLanes.at[round]);
    }
    const Sums sums = scanBlock(laneOfThread() == kWarp - 1 ? ofWarp : 0, sharedMemory());
    start += sums.before;
#pragma unroll
    for (u32 round = 0; round < kKeysPerThread; ++round) {
        const u64 position = start + countBits(earlierLanes(trueLanes.at[round]));
        storeSized<Space::Global>(job.sortedOrder + position * job.outputBytes, job.outputBytes,
                                  u64{tile + placeInTile(round)}, entries.at[round] != 0);
        start += countBits(trueLanes.at[round]);
    }
    return sums.total;
}

INLINE void writeTrue(const Listing& job)
{
    for (u32 segment = blockIdx.x; segment < job.segments; segment += gridDim.x) {
        u32 earlier = 0;
        for (u32 first = 0; first < segment; first += kThreads)
            earlier += GlobalList<u32>{job.counts}.get(first + threadIdx.x, first + threadIdx.x < segment);
        u32 start = scanBlock(earlier, sharedMemory()).total;
        const u32 end = endOf(job, segment);
        for (u32 tile = segment * job.segmentKeys; tile < end; tile += kTileKeys)
            start += writeTrueOfTile(job, tile, end, start);
    }
}

KERNEL(count4_listing, Listing, countDigits<u32>)
KERNEL(count8_listing, Listing, countDigits<u64>)
KERNEL(sum_listing, Listing, sumCounts)
KERNEL(scatter4_listing, Listing, scatterDigits<u32>)
KERNEL(scatter8_listing, Listing, scatterDigits<u64>)
KERNEL(offsets4_listing, Listing, findOffsets<u32>)
KERNEL(offsets8_listing, Listing, findOffsets<u64>)
KERNEL(count_true_listing, Listing, countTrue)
KERNEL(write_true_listing, Listing, writeTrue)
