// The kernel for operands that all lie the same way: neighbouring threads take neighbouring elements, straight from
// global memory.
//
// A thread has 32 bytes of each input under way before it needs the first: as two packs of adjacent elements where
// every operand is aligned for that, else as single elements a block apart.
#pragma once

#include "bits.h"
#include "loops.h"

template <class Raw> constexpr int kPackLanes = 16 / sizeof(Raw);
constexpr int kPacksPerThread = 2;
template <class Raw> constexpr int kDirectValues = kPacksPerThread * kPackLanes<Raw>;

struct Place {
    Addresses addresses;
    bool inside;
};

// The innermost loop is padded, so that a warp starts on a sector wherever a row does.
INLINE Place locate(const Direct& job, u32 index)
{
    const bool counted = index < job.nest.count;
    const u32 column = takeDigit(job.nest.loops[0].extent, index);
    Addresses addresses = addressesAt(job.nest, index, 1);
    advance(job.nest, addresses, 0, column);
    return {addresses, counted && column < job.width};
}

// Spreads the elements of a pack over the values from `first` on. An input that repeats gives its one element to all.
template <class Raw, int N> INLINE void unpack(Values<Raw, N>& values, int first, Bytes16 pack, u32 size, bool repeats)
{
    withWord<Raw>(size, [&](auto word) {
        const auto lanes = bitCast<Values<decltype(word), 16 / sizeof(word)>>(pack);
#pragma unroll
        for (int lane = 0; lane < kPackLanes<Raw>; ++lane)
            values.at[first + lane] = resize<Raw>(repeats ? lanes.at[0] : lanes.at[lane]);
    });
}

template <class Raw, int N> INLINE Bytes16 pack(const Values<Raw, N>& values, int first, u32 size)
{
    Bytes16 bits;
    withWord<Raw>(size, [&](auto word) {
        Values<decltype(word), 16 / sizeof(word)> lanes{};
#pragma unroll
        for (int lane = 0; lane < kPackLanes<Raw>; ++lane)
            lanes.at[lane] = resize<decltype(word)>(values.at[first + lane]);
        bits = bitCast<Bytes16>(lanes);
    });
    return bits;
}

// Where the inputs come from.
struct FromMemory {
    template <class Raw> INLINE Raw read(const char* address, u32 bytes, bool active) const
    {
        return loadSized<Space::Global, Raw>(address, bytes, active);
    }
};

// An input's address is an offset into the pattern of a fill.
struct FromPattern {
    const Fill& job;

    template <class Raw> INLINE Raw read(const char* address, u32 bytes, bool active) const
    {
        const u32 offset = active ? static_cast<u32>(reinterpret_cast<u64>(address)) : 0;
        Values<u32, sizeof(Raw) / 4> words{};
#pragma unroll
        for (u32 word = 0; word < sizeof(Raw) / 4; ++word)
            if (4 * word < bytes) words.at[word] = job.pattern[offset / 4 + word];
        words.at[0] >>= 8 * (offset % 4);
        return bitCast<Raw>(words);
    }
};

template <class Policy, class Source> class DirectWork {
    using Raw = typename Policy::Raw;
    static constexpr int kValues = kDirectValues<Raw>;

public:
    INLINE DirectWork(const Direct& job, Source source) : job_(job), source_(source) {}

    INLINE void run()
    {
        const bool packed = kPackLanes<Raw> > 1 && job_.packed != 0;
        const u32 perBlock = blockDim.x * (packed ? kPacksPerThread : kValues);
        for (u32 first = blockIdx.x * perBlock; first < job_.nest.count; first += gridDim.x * perBlock) {
            if (packed)
                loadPacks(first + threadIdx.x);
            else
                loadSingles(first + threadIdx.x);
            const auto results = Policy::apply(job_.formula, inputs_);
            if (packed)
                storePacks(results);
            else
                storeSingles(results);
        }
    }

private:
    INLINE u32 size(int operand) const { return job_.formula.types[operand].size; }
    INLINE bool uses(int input) const { return input == 1 || input < static_cast<int>(job_.formula.operands); }
    INLINE bool repeats(int input) const { return job_.nest.loops[0].strides[input] == 0; }

    INLINE Addresses visit(int access, u32 first)
    {
        const Place place = locate(job_, first + access * blockDim.x);
        outputs_[access] = place.inside ? place.addresses.of[0] : nullptr;
        return place.addresses;
    }

    INLINE void loadSingles(u32 first)
    {
#pragma unroll
        for (int access = 0; access < kValues; ++access) {
            const Addresses addresses = visit(access, first);
#pragma unroll
            for (int input = 1; input <= Policy::kInputs; ++input) {
                if (!uses(input)) continue;
                inputs_.of[input - 1].at[access] =
                    source_.template read<Raw>(addresses.of[input], size(input), outputs_[access] != nullptr);
            }
        }
    }

    INLINE void loadPacks(u32 first)
    {
        Bytes16 packs[kPacksPerThread][Policy::kInputs] = {};
#pragma unroll
        for (int access = 0; access < kPacksPerThread; ++access) {
            const Addresses addresses = visit(access, first);
#pragma unroll
            for (int input = 1; input <= Policy::kInputs; ++input) {
                if (!uses(input)) continue;
                const u32 bytes = size(input) * (repeats(input) ? 1 : kPackLanes<Raw>);
                packs[access][input - 1] =
                    source_.template read<Bytes16>(addresses.of[input], bytes, outputs_[access] != nullptr);
            }
        }
#pragma unroll
        for (int input = 1; input <= Policy::kInputs; ++input) {
            if (!uses(input)) continue;
#pragma unroll
            for (int access = 0; access < kPacksPerThread; ++access)
                unpack(inputs_.of[input - 1], access * kPackLanes<Raw>, packs[access][input - 1], size(input),
                       repeats(input));
        }
    }

    INLINE void storeSingles(const Values<Raw, kValues>& results) const
    {
#pragma unroll
        for (int access = 0; access < kValues; ++access)
            storeSized<Space::Global>(outputs_[access], size(0), results.at[access], outputs_[access] != nullptr);
    }

    INLINE void storePacks(const Values<Raw, kValues>& results) const
    {
#pragma unroll
        for (int access = 0; access < kPacksPerThread; ++access) {
            const Bytes16 bits = pack(results, access * kPackLanes<Raw>, size(0));
            storeSized<Space::Global>(outputs_[access], size(0) * kPackLanes<Raw>, bits, outputs_[access] != nullptr);
        }
    }

    const Direct& job_;
    Source source_;
    Inputs<Raw, kValues> inputs_{};
    char* outputs_[kValues] = {}; // null where a thread has no element
};

template <class Policy> INLINE void direct(const Direct& job) { DirectWork<Policy, FromMemory>(job, {}).run(); }

template <class Policy> INLINE void fill(const Fill& job) { DirectWork<Policy, FromPattern>(job.direct, {job}).run(); }
