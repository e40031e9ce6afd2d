// The general kernel, for any layouts. A block takes boxes of indices, in which every operand has long rows of adjacent
// bytes.
//
// It copies each input's part of a box to shared memory, row by row, in that input's own order. Then it goes along the
// output's rows and picks each element's inputs from there. So all accesses to global memory coalesce. Rows are moved
// in aligned words of at least four bytes; the few elements before the first word and after the last get a second pass.
//
// All boxes of a launch have one shape. A block works out once where the element at each column and row of the output
// lies in each input's stage, and keeps that in two tables.
#pragma once

#include "bits.h"
#include "loops.h"

enum class Pass { Words, Ends };

// Up to three elements at each end of a row, as two groups of four.
constexpr u32 kEndsPerRow = 8;

// One thread's part of a pass.
struct Access {
    char* address;
    u32 row;
    u32 byte; // within the row
    bool active;
};

// An operand's part of one box.
struct Rows {
    const BoxSide& side;
    char* origin;
    u32 size;

    INLINE u32 accesses(Pass pass) const
    {
        if (pass == Pass::Words) return side.rows * side.wordsPerRow.value;
        return side.ragged != 0 ? side.rows * kEndsPerRow : 0;
    }

    INLINE u32 width(Pass pass) const { return pass == Pass::Words ? side.word : size; }

    INLINE Access locate(Pass pass, u32 index) const
    {
        u32 row = index / kEndsPerRow;
        u32 slot = index % kEndsPerRow;
        if (pass == Pass::Words) {
            row = index;
            slot = takeDigit(side.wordsPerRow, row);
        }
        char* start = origin + side.start;
        u32 digits = row;
#pragma unroll 1
        for (u32 level = 0; level < side.rank; ++level)
            start += takeDigit(side.loops[level].extent, digits) * side.loops[level].stride;

        const u32 head = (0U - static_cast<u32>(reinterpret_cast<u64>(start))) & (side.word - 1);
        const u32 tail = head + ((side.rowBytes - head) & ~(side.word - 1));
        u32 byte = head + slot * side.word;
        u32 end = tail;
        if (pass == Pass::Ends) {
            const bool atHead = slot < kEndsPerRow / 2;
            byte = (atHead ? 0 : tail) + slot % (kEndsPerRow / 2) * size;
            end = atHead ? head : side.rowBytes;
        }
        return {start + byte, row, byte, row < side.rows && byte < end};
    }
};

// Where a byte of an input's part of the box is kept. A gap at regular intervals keeps the threads of a warp, which
// pick elements a stride apart, from meeting in one bank.
INLINE char* staged(const BoxSide& side, u32 byte)
{
    return sharedMemory() + side.stage + byte + (byte >> side.skewShift) * side.skew;
}

template <class Raw> INLINE void stageRows(const Rows& rows, Pass pass)
{
    constexpr int kDepth = 32 / sizeof(Raw);
    const BoxSide& side = rows.side;
    const u32 width = rows.width(pass);
    for (u32 first = 0; first < rows.accesses(pass); first += kDepth * kThreads) {
        Raw words[kDepth];
        u32 places[kDepth];
        bool active[kDepth];
#pragma unroll
        for (int step = 0; step < kDepth; ++step) {
            const Access access = rows.locate(pass, first + step * kThreads + threadIdx.x);
            words[step] = loadSized<Space::Global, Raw>(access.address, width, access.active);
            places[step] = access.row * side.rowBytes + access.byte;
            active[step] = access.active;
        }
#pragma unroll
        for (int step = 0; step < kDepth; ++step) {
            if (side.ragged == 0) {
                storeSized<Space::Shared>(staged(side, places[step]), width, words[step], active[step]);
                continue;
            }
            // A word that is aligned in global memory need not be so in the stage.
#pragma unroll 1
            for (u32 byte = 0; byte < width; ++byte) {
                const u8 part = static_cast<u8>(resize<u32>(words[step]) >> 8 * byte);
                store<Space::Shared>(staged(side, places[step] + byte), part, active[step]);
            }
        }
    }
}

// An element of the output.
struct Cell {
    u32 column;
    u32 row;
    bool active;
};

// Each input's table has an entry for every column of the output, then one for every row. Two add up to the number of
// an element in the stage.
class Tables {
public:
    explicit INLINE Tables(const Tiled& job) : job_(job), columns_(job.sides[0].rowBytes / job.formula.types[0].size) {}

    INLINE void write(u32 input) const
    {
        const u32 entries = columns_ + job_.sides[0].rows;
        for (u32 first = 0; first < entries; first += kThreads) {
            const u32 index = first + threadIdx.x;
            const bool isColumn = index < columns_;
            u32 digits = isColumn ? index : index - columns_;
            u32 slot = isColumn ? job_.sides[input].firstSlot : 0;
#pragma unroll 1
            for (u32 level = isColumn ? 0 : job_.rowRank; level < (isColumn ? job_.rowRank : job_.rank); ++level)
                slot += takeDigit(job_.loops[level].extent, digits) * job_.loops[level].slots[input];
            store<Space::Shared>(entry(input, index), static_cast<u16>(slot), index < entries);
        }
    }

    template <class Raw> INLINE Raw pick(u32 input, Cell cell) const
    {
        const auto [column, row, active] = cell;
        const u32 ofColumn = load<Space::Shared, u16>(entry(input, column), active);
        const u32 ofRow = load<Space::Shared, u16>(entry(input, columns_ + row), active);
        const u32 size = job_.formula.types[input].size;
        const u32 slot = static_cast<u16>(ofColumn + ofRow);
        return loadSized<Space::Shared, Raw>(staged(job_.sides[input], slot * size), size, active);
    }

private:
    INLINE char* entry(u32 input, u32 index) const { return sharedMemory() + job_.sides[input].table + 2 * index; }

    const Tiled& job_;
    u32 columns_;
};

// A thread has four values at a time: four words of one element, two of two, or one of four.
template <class Policy> INLINE void writeRows(const Tiled& job, const Tables& tables, const Rows& rows, Pass pass)
{
    using Raw = typename Policy::Raw;
    constexpr int kValues = sizeof(Raw) < 16 ? 4 : 2;
    const u32 width = rows.width(pass);
    const u32 lanes = width / rows.size;
    const u32 sizeShift = lowestBit(rows.size);
    for (u32 first = 0; first < rows.accesses(pass); first += kValues / lanes * kThreads) {
        char* outputs[kValues];
        Values<Cell, kValues> cells;
        Access access{};
        u32 index = first + threadIdx.x;
#pragma unroll
        for (int value = 0; value < kValues; ++value) {
            const u32 lane = value & (lanes - 1);
            if (lane == 0) {
                access = rows.locate(pass, index);
                index += kThreads;
            }
            outputs[value] = access.active ? access.address : nullptr;
            cells.at[value] = {(access.byte >> sizeShift) + lane, access.row, access.active};
        }
        const auto pick = [&](u32 input) {
            return cells.map([&](Cell cell) { return tables.pick<Raw>(input, cell); });
        };
        const auto fetch = [&](u32 input) { return Policy::decode(job.formula, input, pick(input)); };
        const auto results = Policy::apply(job.formula, pick(1), fetch);
        u32 word = 0;
#pragma unroll
        for (int value = 0; value < kValues; ++value) {
            const bool active = outputs[value] != nullptr;
            if (lanes == 1) {
                storeSized<Space::Global>(outputs[value], width, results.at[value], active);
                continue;
            }
            // Each element pushes the earlier ones towards the low end.
            word = word >> 8 * rows.size | resize<u32>(results.at[value]) << (32 - 8 * rows.size);
            if ((value & (lanes - 1)) == lanes - 1) store<Space::Global>(outputs[value], word, active);
        }
    }
}

template <class Policy> INLINE void tiled(const Tiled& job)
{
    const Tables tables(job);
#pragma unroll 1
    for (u32 input = 1; input < job.formula.operands; ++input) tables.write(input);

    for (u32 box = blockIdx.x; box < job.boxes.count; box += gridDim.x) {
        const Addresses origins = addressesAt(job.boxes, box);
#pragma unroll 1
        for (u32 input = 1; input < job.formula.operands; ++input) {
            const Rows rows{job.sides[input], addressOf(origins, input), job.formula.types[input].size};
#pragma unroll 1
            for (int pass = 0; pass < 2; ++pass) stageRows<typename Policy::Raw>(rows, static_cast<Pass>(pass));
        }
        barrier();
        const Rows rows{job.sides[0], origins.of[0], job.formula.types[0].size};
#pragma unroll 1
        for (int pass = 0; pass < 2; ++pass) writeRows<Policy>(job, tables, rows, static_cast<Pass>(pass));
        barrier();
    }
}
