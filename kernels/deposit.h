// The adding put. src/engine/indexed/gpu.rs launches it.
#pragma once

#include "indexed.h"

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

// GPUs before sm_60 cannot do it themselves.
INLINE void addDouble(char* address, double term)
{
#if __CUDA_ARCH__ >= 600
    addAtomically(address, term);
#else
    changeAtomically<u64>(address, [&](u64 old) { return bitCast<u64>(bitCast<double>(old) + term); });
#endif
}

// The GPU's own atomic addition of floats takes subnormal ones for zero.
INLINE void addSingle(char* address, float term)
{
    changeAtomically<u32>(address, [&](u32 old) { return bitCast<u32>(bitCast<float>(old) + term); });
}

INLINE void addTo(char* address, const Type& type, u64 term)
{
    if (type.kind == NumberKind::F64)
        addDouble(address, bitCast<double>(term));
    else if (type.kind == NumberKind::F32)
        addSingle(address, bitCast<float>(static_cast<u32>(term)));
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
