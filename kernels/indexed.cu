// Moves words by an index, and checks indices and offsets. src/engine/indexed/gpu.rs launches it.
#include "indexed.h"

INLINE void checkIndices(const IndexCheck& job)
{
    const u64 perBlock = u64{blockDim.x} * kWordsPerThread;
    for (u64 first = blockIdx.x * perBlock; first < job.count; first += gridDim.x * perBlock) {
        u64 greatest = 0;
#pragma unroll
        for (u32 each = 0; each < kWordsPerThread; ++each) {
            const u64 position = first + u64{each} * blockDim.x + threadIdx.x;
            const char* const address = job.indices + position * job.range.bytes;
            const u64 index = loadSized<Space::Global, u64>(address, job.range.bytes, position < job.count);
            greatest = index > greatest ? index : greatest;
        }
        const bool isBad = greatest >= job.range.limit && first + threadIdx.x < job.count;
        noteFault(job.gate, job.range, greatest, isBad);
        noteFault(job.record, job.range, greatest, isBad);
    }
}

// One that falls is blamed only if the one before it is in range.
INLINE void checkOffsets(const IndexCheck& job)
{
    const u32 bytes = job.range.bytes;
    const u64 threads = u64{gridDim.x} * blockDim.x;
    for (u64 position = u64{blockIdx.x} * blockDim.x + threadIdx.x; position < job.count; position += threads) {
        const char* const address = job.indices + position * bytes;
        const u64 offset = loadSized<Space::Global, u64>(address, bytes, true);
        const u64 before = loadSized<Space::Global, u64>(address - bytes, bytes, position > 0);
        const bool isBad = offset >= job.range.limit || (offset < before && before < job.range.limit);
        noteFault(job.gate, job.range, offset, isBad);
        noteFault(job.record, job.range, offset, isBad);
    }
}

template <bool kTakes> INLINE void carry(const IndexedArgument& job)
{
    forEachWord(job, [&](const Words& plain, const Words& indexed) {
        withWord<Bytes16>(job.word.size, [&](auto word) {
            using Word = decltype(word);
            const Words& from = kTakes ? indexed : plain;
            const Words& to = kTakes ? plain : indexed;
            Values<Word, kWordsPerThread> values;
#pragma unroll
            for (int each = 0; each < kWordsPerThread; ++each)
                values.at[each] = load<Space::Global, Word>(from.at[each], indexed.at[each] != nullptr);
#pragma unroll
            for (int each = 0; each < kWordsPerThread; ++each)
                store<Space::Global>(to.at[each], values.at[each], indexed.at[each] != nullptr);
        });
    });
}

// src/engine/indexed/deposit.rs explains the table. Whichever entry claims a slot first is the leader.
INLINE void electLeaders(const ElectionArgument& job)
{
    const auto indexOf = [&](u32 entry) {
        return loadSized<Space::Global, u64>(job.indices + u64{entry} * job.indexBytes, job.indexBytes, true);
    };
    for (u32 entry = blockIdx.x * blockDim.x + threadIdx.x; entry < job.count; entry += gridDim.x * blockDim.x) {
        const u64 index = indexOf(entry);
        u64 slot = index * 0x9E3779B97F4A7C15 >> (64 - job.slotBits);
        u32 found = swapIfEqual<u32>(job.table + 4 * slot, 0, entry + 1);
        while (found != 0 && indexOf(found - 1) != index) {
            slot = (slot + 1) & ((u64{1} << job.slotBits) - 1);
            found = swapIfEqual<u32>(job.table + 4 * slot, 0, entry + 1);
        }
        store<Space::Global>(job.leaders + 4 * u64{entry}, found == 0 ? entry : found - 1, true);
    }
}

KERNEL(indices_check, IndexCheck, checkIndices)
KERNEL(offsets_check, IndexCheck, checkOffsets)
KERNEL(elect_leaders, ElectionArgument, electLeaders)
KERNEL(take_indexed, IndexedArgument, carry<true>)
KERNEL(put_indexed, IndexedArgument, carry<false>)
