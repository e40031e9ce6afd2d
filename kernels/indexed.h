// Finds the words that a list of indices names.
//
// Threads follow the plain side's memory, so that side coalesces whatever the indices are.
#pragma once

#include "number.h"

// Of a nest.
constexpr int kPlainSide = 0, kIndexedSide = 1, kIndexList = 2, kFaultRecord = 3;
constexpr int kWordsPerThread = 4;

INLINE void noteFault(char* record, const IndexRange& range, u64 index, bool isBad)
{
    store<Space::Global>(record, Bytes16{index, range.tag}, isBad && record != nullptr);
}

// Calls `move` with the addresses of a few words on both sides. One that takes no part has null on the indexed side.
template <class Move> INLINE void forEachWord(const IndexedArgument& job, Move move)
{
    if (load<Space::Global, Bytes16>(job.gate, job.gate != nullptr).high != 0) return;
    const u32 perBlock = blockDim.x * kWordsPerThread;
    for (u32 first = blockIdx.x * perBlock; first < job.nest.count; first += gridDim.x * perBlock) {
        Values<char*, kWordsPerThread> plain, indexed;
        Values<u64, kWordsPerThread> indices;
#pragma unroll
        for (u32 each = 0; each < kWordsPerThread; ++each) {
            const u32 number = first + each * blockDim.x + threadIdx.x;
            const Addresses addresses = addressesAt(job.nest, number);
            const bool inside = number < job.nest.count;
            plain.at[each] = addresses.of[kPlainSide];
            indexed.at[each] = inside ? addresses.of[kIndexedSide] : nullptr;
            indices.at[each] = loadSized<Space::Global, u64>(addresses.of[kIndexList], job.range.bytes, inside);
        }
#pragma unroll
        for (u32 each = 0; each < kWordsPerThread; ++each) {
            const u64 index = indices.at[each];
            const bool isBad = index >= job.range.limit;
            char*& word = indexed.at[each];
            noteFault(job.nest.origins.of[kFaultRecord], job.range, index, isBad && word != nullptr);
            word = isBad || word == nullptr ? nullptr : word + static_cast<i64>(index) * job.step;
        }
        move(plain, indexed);
    }
}

using Words = Values<char*, kWordsPerThread>;
