// Records to columns and back. src/engine/records/gpu.rs launches it.
//
// A launch covers a window of each record. A block moves the windows of 256 records between global and shared memory in
// the order of their bytes, and each thread takes one record's lanes apart there, or puts them together. So both sides
// coalesce, and no field needs to be aligned.
#include "block.h"
#include "compute.h"

constexpr u32 kWindowWordsAtOnce = 4;

INLINE u64 convertLane(const LaneArgument& lane, u64 bits)
{
    const Values<u64, 1> raw{{bits}};
    const Type &to = lane.formula.types[0], &from = lane.formula.types[1];
    const Integers<u64> integers{{lane.formula}};
    const Reals<u64, double> reals{{lane.formula}};
    if (lane.conversion == Conversion::Integers) return integers.encode(to, integers.decode(from, raw)).at[0];
    if (lane.conversion == Conversion::Reals) return reals.encode(to, reals.decode(from, raw)).at[0];
    return bits;
}

// Where a byte of this thread's lane is, counting from the least significant.
INLINE char* byteOfLane(const Window& job, const LaneArgument& lane, u32 byte)
{
    const u32 offset = lane.offset + (lane.swapped != 0 ? lane.storedBytes - 1 - byte : byte);
    return sharedMemory() + threadIdx.x * job.pitch + offset;
}

// One word of a tile's windows.
struct Spot {
    char *global, *shared;
    u32 offset;
    bool inside;

    INLINE Spot(const Window& job, u64 tile, u32 number)
    {
        offset = takeDigit(job.words, number) * job.wordBytes;
        global = job.start + (tile + number) * job.recordBytes + offset;
        shared = sharedMemory() + number * job.pitch + offset;
        inside = number < kThreads && tile + number < job.count;
    }
};

template <class Word> INLINE void loadWindows(const Window& job, u64 tile)
{
    for (u32 first = 0; first < job.words.value; first += kWindowWordsAtOnce) {
        Values<Word, kWindowWordsAtOnce> words;
#pragma unroll
        for (u32 each = 0; each < kWindowWordsAtOnce; ++each) {
            const Spot spot(job, tile, (first + each) * kThreads + threadIdx.x);
            words.at[each] = load<Space::Global, Word>(spot.global, spot.inside);
        }
#pragma unroll
        for (u32 each = 0; each < kWindowWordsAtOnce; ++each) {
            const Spot spot(job, tile, (first + each) * kThreads + threadIdx.x);
            store<Space::Shared>(spot.shared, words.at[each], spot.inside);
        }
    }
}

// A word that is partly padding goes byte by byte.
template <class Word> INLINE void storeWindows(const Window& job, u64 tile)
{
    constexpr u32 kWhole = (1U << sizeof(Word)) - 1;
    for (u32 round = 0; round < job.words.value; ++round) {
        const Spot spot(job, tile, round * kThreads + threadIdx.x);
        const u32 used = spot.inside ? job.used[spot.offset / 32] >> spot.offset % 32 & kWhole : 0;
        const Word word = load<Space::Shared, Word>(spot.shared, spot.inside);
        store<Space::Global>(spot.global, word, used == kWhole);
#pragma unroll
        for (u32 byte = 0; byte < sizeof(Word); ++byte) {
            const bool isAlone = used != kWhole && (used >> byte & 1) != 0;
            store<Space::Global>(spot.global + byte, static_cast<u8>(word >> 8 * byte), isAlone);
        }
    }
}

INLINE void toColumns(const Window& job)
{
    for (u64 tile = u64{blockIdx.x} * kThreads; tile < job.count; tile += u64{gridDim.x} * kThreads) {
        job.wordBytes == 1 ? loadWindows<u8>(job, tile) : loadWindows<u32>(job, tile);
        barrier();
        const u64 record = tile + threadIdx.x;
#pragma unroll 1
        for (u32 number = 0; number < job.laneCount; ++number) {
            const LaneArgument& lane = job.lanes[number];
            u64 bits = 0;
            for (u32 byte = 0; byte < lane.storedBytes; ++byte)
                bits |= u64{load<Space::Shared, u8>(byteOfLane(job, lane, byte), true)} << 8 * byte;
            storeSized<Space::Global>(lane.row + static_cast<i64>(record) * lane.step, lane.heldBytes,
                                      convertLane(lane, bits), record < job.count);
        }
        barrier();
    }
}

INLINE void toRecords(const Window& job)
{
    for (u64 tile = u64{blockIdx.x} * kThreads; tile < job.count; tile += u64{gridDim.x} * kThreads) {
        const u64 record = tile + threadIdx.x;
#pragma unroll 1
        for (u32 number = 0; number < job.laneCount; ++number) {
            const LaneArgument& lane = job.lanes[number];
            const char* const held = lane.row + static_cast<i64>(record) * lane.step;
            const u64 bits = convertLane(lane, loadSized<Space::Global, u64>(held, lane.heldBytes, record < job.count));
            for (u32 byte = 0; byte < lane.storedBytes; ++byte)
                store<Space::Shared>(byteOfLane(job, lane, byte), static_cast<u8>(bits >> 8 * byte), true);
        }
        barrier();
        job.wordBytes == 1 ? storeWindows<u8>(job, tile) : storeWindows<u32>(job, tile);
        barrier();
    }
}

KERNEL(unpack_window, Window, toColumns)
KERNEL(pack_window, Window, toRecords)
