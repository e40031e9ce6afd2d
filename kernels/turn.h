// The kernel that splits records into planes, joins planes into records, and turns matrices.
//
// All three are a tile of two loops, which the input and the output each hold as rows of adjacent bytes. A block
//   1. copies the input's rows to a stage in shared memory, as they are;
//   2. takes each element from there through the formula, to its place in a second stage;
//   3. copies that stage's rows to the output.
// Only the second step knows of elements, and it needs no alignment beyond their own. The other two move aligned words,
// and single bytes at the ends of a row that does not start or end on one. A row has the same alignment in its stage as
// in global memory. In every step, a thread finds its first address once and goes on by a fixed step.
#pragma once

#include "bits.h"
#include "loops.h"

// The two loops of a tile. Neighbouring threads take neighbouring elements of the narrow one.
constexpr int kNarrow = 0;
constexpr int kLong = 1;

constexpr u32 kThreadsShift = 8;
static_assert(1U << kThreadsShift == kThreads);

struct Tile {
    Addresses origins;
    // Less than the job's at an edge.
    u32 extents[2];
};

INLINE Tile tileOf(const Turn& job, u32 number)
{
    Tile tile{job.tiles.origins, {}};
#pragma unroll
    for (int level = 0; level < 2; ++level) {
        const u32 position = takeDigit(job.tiles.loops[level].extent, number);
        tile.extents[level] = min(job.extents[level], job.wholeExtents[level] - position * job.extents[level]);
        advance(job.tiles, tile.origins, level, position);
    }
    advanceOuter(job.tiles, tile.origins, number, 2);
    return tile;
}

// One operand's part of a tile, in global memory and in its stage.
class Stage {
public:
    INLINE Stage(const Turn& job, const Tile& tile, int operand)
        : side_(job.sides[operand]), size_(job.formula.types[operand].size), origin_(tile.origins.of[operand])
    {
        const bool runsLong = side_.rowLevel == kLong;
        rowBytes_ = size_ * (runsLong ? tile.extents[kLong] : tile.extents[kNarrow]);
        rows_ = runsLong ? tile.extents[kNarrow] : tile.extents[kLong];
        if (side_.isOneRow != 0) {
            rowBytes_ *= rows_;
            rows_ = 1;
        }
        start_ = side_.stage + static_cast<u32>(reinterpret_cast<u64>(origin_)) % kWordBytes;
    }

    // Loads all the rows, or stores them.
    template <class Raw, bool kLoads> INLINE void copy() const
    {
        withWord<Raw>(max(size_, kWordBytes), [&](auto word) {
            if constexpr (sizeof word >= kWordBytes) copyWords<decltype(word), kLoads>();
        });
        if (side_.ragged != 0) copyEnds<kLoads>();
    }

    // These two take the elements at `narrow`, from `first` on along the long loop and `spacing` apart.
    template <class Raw, int N> INLINE Values<Raw, N> get(u32 narrow, u32 first, u32 spacing) const
    {
        Values<Raw, N> values;
        withWord<Raw>(size_, [&](auto word) {
#pragma unroll
            for (int each = 0; each < N; ++each)
                values.at[each] = resize<Raw>(load<Space::Shared, decltype(word)>(at(narrow, first, spacing, each), true));
        });
        return values;
    }

    template <class Raw, int N> INLINE void set(u32 narrow, u32 first, u32 spacing, const Values<Raw, N>& values) const
    {
        withWord<Raw>(size_, [&](auto word) {
#pragma unroll
            for (int each = 0; each < N; ++each)
                store<Space::Shared>(at(narrow, first, spacing, each), resize<decltype(word)>(values.at[each]), true);
        });
    }

private:
    // Up to three bytes at each end of a row, as two groups of four.
    static constexpr u32 kEndsPerRow = 2 * kWordBytes;
    static constexpr int kEndsAtOnce = 4;

    INLINE char* at(u32 narrow, u32 first, u32 spacing, u32 each) const
    {
        const u32 offset = start_ + narrow * side_.steps[kNarrow] + first * side_.steps[kLong];
        return sharedMemory() + (offset + each * (spacing * side_.steps[kLong]));
    }

    // The bytes of a row before its first whole word.
    INLINE u32 headOf(u32 row) const { return min((0 - start_ - row * side_.stagePitch) % kWordBytes, rowBytes_); }

    // The threads form a grid over the rows and their words, which moves along the rows if it covers them all, and else
    // across them. Either way, a thread's words keep their alignment.
    template <class Word, bool kLoads> INLINE void copyWords() const
    {
        constexpr int kWords = kThreadBytes / sizeof(Word);
        const u32 gridWords = 1U << side_.gridShift;
        const u32 gridRows = kThreads >> side_.gridShift;
        const u32 row = threadIdx.x >> side_.gridShift;
        const u32 byte = headOf(row) + (threadIdx.x & (gridWords - 1)) * sizeof(Word);
        const i32 wordsLeft = static_cast<i32>(rowBytes_ - byte) / static_cast<i32>(sizeof(Word));
        const i32 rowsLeft = static_cast<i32>(rows_ - row);

        const bool movesAlong = side_.movesAlong != 0;
        const i64 globalStep = movesAlong ? gridWords * sizeof(Word) : gridRows * side_.pitch;
        const u32 stagedStep = movesAlong ? gridWords * sizeof(Word) : gridRows * side_.stagePitch;
        const i32 stepsAlong = (wordsLeft + static_cast<i32>(gridWords) - 1) >> side_.gridShift;
        const i32 stepsAcross = ((rowsLeft - 1) >> (kThreadsShift - side_.gridShift)) + 1;
        const i32 count = wordsLeft <= 0 || rowsLeft <= 0 ? 0 : movesAlong ? stepsAlong : stepsAcross;

        char* global = origin_ + row * side_.pitch + byte;
        const u32 staged = start_ + row * side_.stagePitch + byte;
        Values<Word, kWords> words;
#pragma unroll
        for (int each = 0; each < kWords; ++each) {
            if constexpr (kLoads) {
                words.at[each] = load<Space::Global, Word>(global, each < count);
                global += globalStep;
            } else {
                words.at[each] = load<Space::Shared, Word>(sharedMemory() + (staged + each * stagedStep), each < count);
            }
        }
#pragma unroll
        for (int each = 0; each < kWords; ++each) {
            if constexpr (kLoads) {
                store<Space::Shared>(sharedMemory() + (staged + each * stagedStep), words.at[each], each < count);
            } else {
                store<Space::Global>(global, words.at[each], each < count);
                global += globalStep;
            }
        }
    }

    // A thread's rows are a multiple of four apart, so their ends are alike.
    template <bool kLoads> INLINE void copyEnds() const
    {
        constexpr u32 kRowsApart = kThreads / kEndsPerRow;
        const u32 slot = threadIdx.x % kEndsPerRow;
        const u32 head = headOf(threadIdx.x / kEndsPerRow);
        const u32 tail = rowBytes_ - (rowBytes_ - head) % kWordBytes;
        const u32 byte = slot < kWordBytes ? slot : tail + slot - kWordBytes;
        if (byte >= (slot < kWordBytes ? head : rowBytes_)) return;
        const auto global = [&](u32 row) { return origin_ + row * side_.pitch + byte; };
        const auto staged = [&](u32 row) { return sharedMemory() + (start_ + row * side_.stagePitch + byte); };
#pragma unroll 1
        for (u32 first = threadIdx.x / kEndsPerRow; first < rows_; first += kEndsAtOnce * kRowsApart) {
            Values<u8, kEndsAtOnce> bytes;
#pragma unroll
            for (int each = 0; each < kEndsAtOnce; ++each) {
                const u32 row = first + each * kRowsApart;
                bytes.at[each] = kLoads ? load<Space::Global, u8>(global(row), row < rows_)
                                        : load<Space::Shared, u8>(staged(row), row < rows_);
            }
#pragma unroll
            for (int each = 0; each < kEndsAtOnce; ++each) {
                const u32 row = first + each * kRowsApart;
                if constexpr (kLoads)
                    store<Space::Shared>(staged(row), bytes.at[each], row < rows_);
                else
                    store<Space::Global>(global(row), bytes.at[each], row < rows_);
            }
        }
    }

    const TurnSide& side_;
    u32 size_;
    char* origin_;
    u32 rows_;
    u32 rowBytes_;
    // Of the first row in shared memory.
    u32 start_;
};

// At an edge of the long loop, a thread also takes stale bytes to places of the second stage that are never stored. A
// scale and a bias do not change along that loop.
template <class Policy> INLINE void turnElements(const Turn& job, const Tile& tile, const Stage& from, const Stage& to)
{
    using Raw = typename Policy::Raw;
    constexpr int kValues = kThreadBytes / sizeof(Raw);
    const u32 narrow = threadIdx.x & (job.extents[kNarrow] - 1);
    const u32 spacing = kThreads >> job.narrowShift;
    if (narrow >= tile.extents[kNarrow]) return;
#pragma unroll 1
    for (u32 first = threadIdx.x >> job.narrowShift; first < tile.extents[kLong]; first += kValues * spacing) {
        const auto fetch = [&](u32 input) {
            if (input == 1) return from.get<Raw, kValues>(narrow, first, spacing);
            const char* const address = addressOf(tile.origins, input) + narrow * job.narrowStrides[input];
            return Values<Raw, kValues>::allOf(loadSized<Space::Global, Raw>(address, job.formula.types[input].size, true));
        };
        to.set(narrow, first, spacing, Policy::apply(job.formula, fetch));
    }
}

template <class Policy> INLINE void turn(const Turn& job)
{
    using Raw = typename Policy::Raw;
#pragma unroll 1
    for (u32 number = blockIdx.x; number < job.tiles.count; number += gridDim.x) {
        const Tile tile = tileOf(job, number);
        const Stage input(job, tile, 1);
        const Stage output(job, tile, 0);
        input.copy<Raw, true>();
        barrier();
        turnElements<Policy>(job, tile, input, output);
        barrier();
        output.copy<Raw, false>();
    }
}
