// The kernel for operands that all lie the same way: neighbouring threads take neighbouring elements, straight from
// global memory.
//
// A thread finds its first element once, and then makes its accesses a fixed step apart along one loop. They are four
// packs of adjacent elements where every operand is aligned for that, else single elements. Each run of accesses is
// compiled for every size of element, so nothing is chosen between two of them.
#pragma once

#include "bits.h"
#include "loops.h"

// The accesses of one thread.
struct Strand {
    Addresses starts;
    i32 accesses;
};

INLINE Strand strandOf(const Dense& job, u32 index, u32 mostAccesses)
{
    const u32 inGroup = (1U << job.groupShift) - 1;
    Strand strand{job.nest.origins, 0};
    bool isPadding = false;
#pragma unroll 1
    for (u32 level = 0; level < job.nest.rank; ++level) {
        u32 position = takeDigit(job.nest.loops[level].extent, index);
        if (level == job.steppedLevel) {
            position = (position & ~inGroup) * mostAccesses + (position & inGroup);
            strand.accesses = static_cast<i32>(job.steppedExtent - position + inGroup) >> job.groupShift;
        }
        if (level == 0) isPadding = position >= job.width;
        advance(job.nest, strand.starts, level, position);
    }
    if (isPadding) strand.accesses = 0;
    return strand;
}

// Where the inputs come from.
struct FromMemory {
    template <class Word> INLINE Word read(const char* address, bool active) const
    {
        return load<Space::Global, Word>(address, active);
    }
};

// An input's address is an offset into the pattern of a fill.
struct FromPattern {
    const Fill& job;

    template <class Word> INLINE Word read(const char* address, bool active) const
    {
        const u32 offset = active ? static_cast<u32>(reinterpret_cast<u64>(address)) : 0;
        constexpr u32 kWords = (sizeof(Word) + 3) / 4;
        Values<u32, kWords> words;
#pragma unroll
        for (u32 word = 0; word < kWords; ++word) words.at[word] = job.pattern[offset / 4 + word];
        if constexpr (sizeof(Word) < 4)
            return static_cast<Word>(words.at[0] >> 8 * (offset % 4));
        else
            return bitCast<Word>(words);
    }
};

template <class Raw, class Source> struct DenseAccesses {
    static constexpr int kValues = kThreadBytes / sizeof(Raw);
    static constexpr int kPackBytes = sizeof(Bytes16);
    static constexpr int kPackLanes = kPackBytes / sizeof(Raw);
    using Elements = Values<Raw, kValues>;

    const Dense& job;
    Source source;

    INLINE bool isPacked() const { return kPackLanes > 1 && job.packed != 0; }
    INLINE u32 mostAccesses() const { return isPacked() ? kValues / kPackLanes : kValues; }

    INLINE Elements read(const Strand& strand, u32 input) const
    {
        Elements values;
        withWord<Raw>(job.formula.types[input].size, [&](auto word) {
            using Word = decltype(word);
            const bool repeats = job.nest.loops[0].strides[input] == 0;
            if (repeats && job.steps[input] == 0)
                values = readEach<Word, 1, kValues>(strand, input);
            else if (!isPacked())
                values = readEach<Word, 1, 1>(strand, input);
            else if (repeats)
                values = readEach<Word, 1, kPackLanes>(strand, input);
            else
                values = readEach<Word, kPackLanes, kPackLanes>(strand, input);
        });
        return values;
    }

    INLINE void write(const Strand& strand, const Elements& values) const
    {
        withWord<Raw>(job.formula.types[0].size, [&](auto word) {
            if (isPacked())
                writeEach<decltype(word), kPackLanes>(strand, values);
            else
                writeEach<decltype(word), 1>(strand, values);
        });
    }

private:
    // An access has `kRead` elements, and gives `kLanes` values: an input that repeats has one element for all.
    template <class Word, int kRead, int kLanes> INLINE Elements readEach(const Strand& strand, u32 input) const
    {
        Values<Unsigned<sizeof(Word) * kRead>, kValues / kLanes> packs;
        const char* address = addressOf(strand.starts, input);
#pragma unroll
        for (int access = 0; access < kValues / kLanes; ++access) {
            packs.at[access] = source.template read<Unsigned<sizeof(Word) * kRead>>(address, access < strand.accesses);
            address += job.steps[input];
        }
        Elements values;
#pragma unroll
        for (int value = 0; value < kValues; ++value)
            values.at[value] = resize<Raw>(bitCast<Values<Word, kRead>>(packs.at[value / kLanes]).at[value % kRead]);
        return values;
    }

    template <class Word, int kLanes> INLINE void writeEach(const Strand& strand, const Elements& values) const
    {
        char* address = strand.starts.of[0];
#pragma unroll
        for (int access = 0; access < kValues / kLanes; ++access) {
            Values<Word, kLanes> pack;
#pragma unroll
            for (int lane = 0; lane < kLanes; ++lane) pack.at[lane] = resize<Word>(values.at[access * kLanes + lane]);
            store<Space::Global>(address, bitCast<Unsigned<sizeof pack>>(pack), access < strand.accesses);
            address += job.steps[0];
        }
    }
};

template <class Policy, class Source> INLINE void denseFrom(const Dense& job, Source source)
{
    const DenseAccesses<typename Policy::Raw, Source> memory{job, source};
#pragma unroll 1
    for (u32 index = blockIdx.x * blockDim.x + threadIdx.x; index < job.nest.count; index += gridDim.x * blockDim.x) {
        const Strand strand = strandOf(job, index, memory.mostAccesses());
        const auto fetch = [&](u32 input) { return Policy::decode(job.formula, input, memory.read(strand, input)); };
        memory.write(strand, Policy::apply(job.formula, memory.read(strand, 1), fetch));
    }
}

template <class Policy> INLINE void dense(const Dense& job) { denseFrom<Policy>(job, FromMemory{}); }

template <class Policy> INLINE void fill(const Fill& job) { denseFrom<Policy>(job.dense, FromPattern{job}); }
