// Moves words by an index, and checks indices. src/engine/indexed/gpu.rs launches it.
//
// Threads follow the plain side's memory, so that side coalesces whatever the indices are.
#include "number.h"

// Of a nest.
constexpr int kPlainSide = 0, kIndexedSide = 1, kIndexList = 2, kFaultRecord = 3;
constexpr int kWordsPerThread = 4;

INLINE void noteFault(char* record, const IndexRange& range, u64 index, bool isBad)
{
    store<Space::Global>(record, Bytes16{index, range.tag}, isBad && record != nullptr);
}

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

// Replaces a word by `change` of it, trying again whenever another thread came between.
template <class Word, class Change> INLINE void changeAtomically(char* address, Change change)
{
    Word expected = 0;
    for (Word found; (found = swapIfEqual(address, expected, change(expected))) != expected;) expected = found;
}

// An element of one or two bytes is changed within the aligned four around it.
INLINE void addNarrow(char* address, const Type& type, u32 term)
{
    const u32 offset = reinterpret_cast<u64>(address) % 4;
    const u32 mask = (1U << 8 * type.size) - 1;
    changeAtomically<u32>(address - offset, [&](u32 word) {
        const u32 old = word >> 8 * offset & mask;
        u32 sum = old + term;
        if (type.kind == NumberKind::F16) sum = roundToF16(widenF16(old) + widenF16(term));
        if (type.kind == NumberKind::Bf16) sum = roundToBf16(widenBf16(old) + widenBf16(term));
        return word ^ ((old ^ sum) & mask) << 8 * offset;
    });
}

INLINE void addTo(char* address, const Type& type, u64 term)
{
    const auto plusTerm = [&](u64 old) { return bitCast<u64>(bitCast<double>(old) + bitCast<double>(term)); };
    // The GPU's own atomic addition of floats takes subnormal ones for zero.
    const auto plusSingle = [&](u32 old) {
        return bitCast<u32>(bitCast<float>(old) + bitCast<float>(static_cast<u32>(term)));
    };
    if (type.kind == NumberKind::F64)
        changeAtomically<u64>(address, plusTerm);
    else if (type.kind == NumberKind::F32)
        changeAtomically<u32>(address, plusSingle);
    else if (type.size == 8)
        addAtomically(address, term);
    else if (type.size == 4)
        addAtomically(address, static_cast<u32>(term));
    else
        addNarrow(address, type, static_cast<u32>(term));
}

INLINE void putAdding(const IndexedArgument& job)
{
    forEachWord(job, [&](const Words& plain, const Words& indexed) {
        Values<u64, kWordsPerThread> terms;
#pragma unroll
        for (int each = 0; each < kWordsPerThread; ++each)
            terms.at[each] = loadSized<Space::Global, u64>(plain.at[each], job.word.size, indexed.at[each] != nullptr);
        const auto widen = [](u64 term) { return bitCast<u64>(double{bitCast<float>(static_cast<u32>(term))}); };
        if (job.word.size < job.total.size) terms = terms.map(widen);
#pragma unroll
        for (int each = 0; each < kWordsPerThread; ++each)
            if (indexed.at[each] != nullptr) addTo(indexed.at[each], job.total, terms.at[each]);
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
KERNEL(elect_leaders, ElectionArgument, electLeaders)
KERNEL(take_indexed, IndexedArgument, carry<true>)
KERNEL(put_indexed, IndexedArgument, carry<false>)
KERNEL(add_indexed, IndexedArgument, putAdding)
