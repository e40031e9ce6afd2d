// The kernel that splits records into planes, joins planes into records, and turns matrices.
//
// All three are a tile of two loops, which the input and the output each hold as rows of adjacent bytes. A block
//   1. copies the input's rows to a stage in shared memory, as they are;
//   2. takes each element from there through the formula, to its place in a second stage;
//   3. copies that stage's rows to the output.
// Only the second step knows of elements, and it needs no alignment beyond their own. The other two move aligned words,
// and single bytes at the ends of a row that does not start or end on one. A row has the same alignment in its stage as
// in global memory. In every step, a thread finds its first address once and goes on by a fixed step.
//
// A block takes a few tiles, and asks for the next one's words before it works on this one, so that memory is kept busy
// even where only one block fits a multiprocessor.
#pragma once

#include "bits.h"
#include "loops.h"

// The two loops of a tile. The values that a thread has at a time lie along the long one.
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

// What a thread moves of a tile, in words of any size.
using ThreadWords = Values<u32, kThreadBytes / kWordBytes>;

template <class Word> INLINE void setWord(ThreadWords& held, int number, Word word)
{
    constexpr int kParts = sizeof(Word) / kWordBytes;
#pragma unroll
    for (int part = 0; part < kParts; ++part)
        held.at[number * kParts + part] = bitCast<Values<u32, kParts>>(word).at[part];
}

template <class Word> INLINE Word wordOf(const ThreadWords& held, int number)
{
    constexpr int kParts = sizeof(Word) / kWordBytes;
    Values<u32, kParts> parts;
#pragma unroll
    for (int part = 0; part < kParts; ++part) parts.at[part] = held.at[number * kParts + part];
    return bitCast<Word>(parts);
}

// One operand's part of a tile, in global memory and in its stage.
class Stage {
public:
    INLINE Stage(const Turn& job, const Tile& tile, int operand)
        : side_(job.sides[operand]), size_(job.formula.types[operand].size), spacing_(job.threads[kLong]),
          origin_(tile.origins.of[operand])
    {
        const bool runsLong = side_.rowLevel == kLong;
        rowBytes_ = size_ * (runsLong ? tile.extents[kLong] : tile.extents[kNarrow]);
        rows_ = runsLong ? tile.extents[kNarrow] : tile.extents[kLong];
        if (side_.isOneRow != 0) {
            rowBytes_ *= rows_;
            rows_ = 1;
        }
        start_ = sharedAddress() + side_.stage + static_cast<u32>(reinterpret_cast<u64>(origin_)) % kWordBytes;
    }

    // The rows come to the stage in two halves, `request` and `keep`, and leave it with `deliver`.
    INLINE ThreadWords request() const
    {
        ThreadWords held;
        forEachWord([&](int each, auto word, char* global, char*, bool active) {
            setWord(held, each, load<Space::Global, decltype(word)>(global, active));
        });
        return held;
    }

    INLINE void keep(const ThreadWords& held) const
    {
        forEachWord([&](int each, auto word, char*, char* staged, bool active) {
            store<Space::Shared>(staged, wordOf<decltype(word)>(held, each), active);
        });
        if (side_.ragged != 0) copyEnds<Space::Global, Space::Shared>();
    }

    INLINE void deliver() const
    {
        forEachWord([&](int, auto word, char* global, char* staged, bool active) {
            store<Space::Global>(global, load<Space::Shared, decltype(word)>(staged, active), active);
        });
        if (side_.ragged != 0) copyEnds<Space::Shared, Space::Global>();
    }

    // These two take a thread's elements at `narrow`, from `first` on along the long loop.
    template <class Raw, int N> INLINE Values<Raw, N> get(u32 narrow, u32 first) const
    {
        Values<Raw, N> values;
        forEachElement<Raw, N>(narrow, first,
                               [&](int each, auto* element) { values.at[each] = resize<Raw>(*element); });
        return values;
    }

    template <class Raw, int N> INLINE void set(u32 narrow, u32 first, const Values<Raw, N>& values) const
    {
        forEachElement<Raw, N>(narrow, first, [&](int each, auto* element) {
            *element = resize<std::remove_pointer_t<decltype(element)>>(values.at[each]);
        });
    }

private:
    // Up to three bytes at each end of a row, as two groups of four.
    static constexpr u32 kEndsPerRow = 2 * kWordBytes;
    static constexpr int kEndsAtOnce = 4;

    template <class Raw, int N, class Visit> INLINE void forEachElement(u32 narrow, u32 first, Visit visit) const
    {
        u32 address = start_ + narrow * side_.steps[kNarrow] + first * side_.steps[kLong];
        const u32 step = settled(spacing_ * side_.steps[kLong]);
        withWord<Raw>(size_, [&](auto word) {
#pragma unroll
            for (int each = 0; each < N; ++each) {
                visit(each, reinterpret_cast<decltype(word)*>(sharedAt(address)));
                address += step;
            }
        });
    }

    // The bytes of a row before its first whole word.
    INLINE u32 headOf(u32 row) const { return min((0 - start_ - row * side_.stagePitch) % kWordBytes, rowBytes_); }

    // The threads form a grid over the rows and their words, which moves along the rows if it covers them all, and else
    // across them. Either way, a thread's words keep their alignment.
    template <class Visit> INLINE void forEachWord(Visit visit) const
    {
        const u32 row = threadIdx.x >> side_.gridShift;
        const u32 column = threadIdx.x - (row << side_.gridShift);
        const i32 lastAcross = (static_cast<i32>(rows_ - row) - 1) >> (kThreadsShift - side_.gridShift);
        const auto visitAll = [&](auto word) {
            const u32 head = sizeof word == kWordBytes ? headOf(row) : 0;
            const i32 lastAlong = (static_cast<i32>((rowBytes_ - head) / sizeof word - column) - 1) >> side_.gridShift;
            const i32 last = min(lastAlong, lastAcross) < 0 ? -1 : max(lastAlong, lastAcross);
            const u32 byte = head + column * sizeof word;
            char* global = origin_ + row * side_.pitch + byte;
            u32 staged = settled(start_ + row * side_.stagePitch + byte);
#pragma unroll
            for (int each = 0; each < static_cast<int>(kThreadBytes / sizeof word); ++each) {
                visit(each, word, global, sharedAt(staged), each <= last);
                global += side_.wordStep;
                staged += side_.stagedWordStep;
            }
        };
        if (side_.word == sizeof(Bytes16))
            visitAll(Bytes16{});
        else if (side_.word == sizeof(u64))
            visitAll(u64{});
        else
            visitAll(u32{});
    }

    // A thread's rows are a multiple of four apart, so their ends are alike.
    template <Space kFrom, Space kTo> INLINE void copyEnds() const
    {
        constexpr u32 kRowsApart = kThreads / kEndsPerRow;
        const u32 slot = threadIdx.x % kEndsPerRow;
        const u32 head = headOf(threadIdx.x / kEndsPerRow);
        const u32 tail = rowBytes_ - (rowBytes_ - head) % kWordBytes;
        const u32 byte = slot < kWordBytes ? slot : tail + slot - kWordBytes;
        if (byte >= (slot < kWordBytes ? head : rowBytes_)) return;
        const auto at = [&](Space space, u32 row) {
            return space == Space::Global ? origin_ + row * side_.pitch + byte
                                          : sharedAt(start_ + row * side_.stagePitch + byte);
        };
#pragma unroll 1
        for (u32 first = threadIdx.x / kEndsPerRow; first < rows_; first += kEndsAtOnce * kRowsApart) {
            Values<u8, kEndsAtOnce> bytes;
#pragma unroll
            for (int each = 0; each < kEndsAtOnce; ++each) {
                const u32 row = first + each * kRowsApart;
                bytes.at[each] = load<kFrom, u8>(at(kFrom, row), row < rows_);
            }
#pragma unroll
            for (int each = 0; each < kEndsAtOnce; ++each) {
                const u32 row = first + each * kRowsApart;
                store<kTo>(at(kTo, row), bytes.at[each], row < rows_);
            }
        }
    }

    const TurnSide& side_;
    u32 size_;
    // Of the values of a thread, along the long loop.
    u32 spacing_;
    char* origin_;
    u32 rows_;
    u32 rowBytes_;
    // Of the first row in shared memory.
    u32 start_;
};

// A scale and a bias do not change along the long loop. A table in shared memory has them, decoded, for each place
// along the narrow one.
template <class Policy> struct Factors {
    using Factor = decltype(Policy::decode(KernelFormula{}, 0, Values<typename Policy::Raw, 1>{}));

    const Turn& job;

    INLINE Factor& at(u32 input, u32 narrow) const
    {
        return reinterpret_cast<Factor*>(sharedMemory() + job.factors)[(input - 2) * job.extents[kNarrow] + narrow];
    }

    INLINE void read(const Tile& tile) const
    {
        const u32 input = 2 + threadIdx.x / kWidestNarrow;
        const u32 narrow = threadIdx.x % kWidestNarrow;
        if (input >= job.formula.operands || narrow >= tile.extents[kNarrow]) return;
        const char* const address = addressOf(tile.origins, input) + narrow * job.narrowStrides[input];
        const auto raw = loadSized<Space::Global, typename Policy::Raw>(address, job.formula.types[input].size, true);
        at(input, narrow) = Policy::decode(job.formula, input, Values<typename Policy::Raw, 1>{{raw}});
    }
};

// At an edge of the long loop, a thread also takes stale bytes to places of the second stage that are never delivered.
template <class Policy> INLINE void turnElements(const Turn& job, const Tile& tile)
{
    using Raw = typename Policy::Raw;
    constexpr int kValues = kThreadBytes / sizeof(Raw);
    const Stage from(job, tile, 1);
    const Stage to(job, tile, 0);
    const auto startAlong = [&](int level) {
        return threadIdx.x >> job.threadShifts[level] & (job.threads[level] - 1);
    };
#pragma unroll 1
    for (u32 narrow = startAlong(kNarrow); narrow < tile.extents[kNarrow]; narrow += job.threads[kNarrow]) {
        const auto fetch = [&](u32 input) { return Factors<Policy>{job}.at(input, narrow); };
#pragma unroll 1
        for (u32 first = startAlong(kLong); first < tile.extents[kLong]; first += kValues * job.threads[kLong])
            to.set(narrow, first, Policy::apply(job.formula, from.get<Raw, kValues>(narrow, first), fetch));
    }
}

template <class Policy> INLINE void turn(const Turn& job)
{
    Tile tile = tileOf(job, blockIdx.x);
    ThreadWords words = Stage(job, tile, 1).request();
#pragma unroll 1
    for (u32 number = blockIdx.x; number < job.tiles.count; number += gridDim.x) {
        const Tile current = tile;
        Factors<Policy>{job}.read(current);
        Stage(job, current, 1).keep(words);
        barrier();
        if (number + gridDim.x < job.tiles.count) {
            tile = tileOf(job, number + gridDim.x);
            words = Stage(job, tile, 1).request();
        }
        turnElements<Policy>(job, current);
        barrier();
        Stage(job, current, 0).deliver();
    }
}
