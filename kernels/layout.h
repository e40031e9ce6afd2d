// Kernels that change the layout. A tile passes through shared memory, so that both its reads and its writes coalesce.
#pragma once

#include "job.h"

// The output is contiguous along the columns, and the input along the rows. Blocks are 32 by 8 threads.
template <class Word> INLINE void transpose(const Job& job)
{
    constexpr u32 side = sizeof(Word) <= 4 ? 64 : 32;
    // The padding puts the words of a column in different banks.
    __shared__ Word shared[side][side + (sizeof(Word) < 4 ? 4 / sizeof(Word) : 1)];
    for (u64 index = blockIdx.x; index < job.tiles; index += gridDim.x) {
        const Tile tile(job, index);
        const u64 column = tile.across * side, row = tile.down * side;
        const auto forEach = [&](auto visit) {
#pragma unroll
            for (u32 slow = 0; slow < side; slow += 8)
#pragma unroll
                for (u32 fast = 0; fast < side; fast += 32) visit(slow + threadIdx.y, fast + threadIdx.x);
            __syncthreads();
        };
        const auto inside = [&](u32 c, u32 r) {
            return column + c < job.loops[0].extent && row + r < job.loops[1].extent;
        };
        forEach([&](u32 c, u32 r) {
            if (inside(c, r)) shared[c][r] = *tile.at<Word>(job, 1, column + c, row + r);
        });
        forEach([&](u32 r, u32 c) {
            if (inside(c, r)) *tile.at<Word>(job, 0, column + c, row + r) = shared[c][r];
        });
    }
}

constexpr u32 kItemTileBytes = 16384;

// Items of a few components, interleaved in one operand and a struct of arrays in the other. The columns are the items
// and the rows their components. Shared memory holds a tile in interleaved order.
template <class Word> struct ItemTile {
    static constexpr u32 kLanes = 16 / sizeof(Word);
    using Words = Pack<Word, kLanes>;

    const Job& job;
    Word* shared;

    // Skipping a bank after every 128 bytes keeps strided accesses from landing in the same one.
    static constexpr u32 kPerRow = 128 / sizeof(Word), kSkip = sizeof(Word) < 4 ? 4 / sizeof(Word) : 1;
    static constexpr u32 kWords = kItemTileBytes / sizeof(Word) + kItemTileBytes / 128 * kSkip;
    INLINE Word& slot(u32 index) const { return shared[index + index / kPerRow * kSkip]; }

    // Moves up to a pack of adjacent words between memory and the slots `first`, `first + step`, and so on.
    template <bool Load> INLINE void exchange(Word* memory, u32 count, u32 first, u32 step) const
    {
        if (job.packed && count >= kLanes) {
            Words words;
            if constexpr (Load) words = *reinterpret_cast<Words*>(memory);
#pragma unroll
            for (u32 lane = 0; lane < kLanes; ++lane) assign<Load>(slot(first + lane * step), words.lanes[lane]);
            if constexpr (!Load) *reinterpret_cast<Words*>(memory) = words;
        } else {
#pragma unroll 1
            for (u32 lane = 0; lane < kLanes && lane < count; ++lane)
                assign<Load>(slot(first + lane * step), memory[lane]);
        }
    }

    template <bool Load> static INLINE void assign(Word& slot, Word& word)
    {
        if constexpr (Load)
            slot = word;
        else
            word = slot;
    }

    template <bool Load> INLINE void interleaved(const Tile& tile, u32 items) const
    {
        Word* const start = tile.at<Word>(job, Load, tile.across << job.shift, 0);
        const u32 words = items * static_cast<u32>(job.loops[1].extent);
        for (u32 index = threadIdx.x * kLanes; index < words; index += kThreads * kLanes)
            exchange<Load>(start + index, words - index, index, 1);
        __syncthreads();
    }

    template <bool Load> INLINE void planar(const Tile& tile, u32 items) const
    {
        const u32 components = static_cast<u32>(job.loops[1].extent);
        for (u32 index = threadIdx.x * kLanes; index < components << job.shift; index += kThreads * kLanes) {
            const u32 component = index >> job.shift, item = index & ((1U << job.shift) - 1);
            if (item >= items) continue;
            Word* const memory = tile.at<Word>(job, Load, (tile.across << job.shift) + item, component);
            exchange<Load>(memory, items - item, item * components + component, components);
        }
        __syncthreads();
    }
};

template <class Word, bool Interleave> INLINE void regroup(const Job& job)
{
    __shared__ Word shared[ItemTile<Word>::kWords];
    const ItemTile<Word> items{job, shared};
    for (u64 index = blockIdx.x; index < job.tiles; index += gridDim.x) {
        const Tile tile(job, index);
        const u64 left = job.loops[0].extent - (tile.across << job.shift);
        const u32 count = left >> job.shift != 0 ? 1U << job.shift : static_cast<u32>(left);
        if constexpr (Interleave) {
            items.template planar<true>(tile, count);
            items.template interleaved<false>(tile, count);
        } else {
            items.template interleaved<true>(tile, count);
            items.template planar<false>(tile, count);
        }
    }
}
