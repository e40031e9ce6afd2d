// Kernels that treat each position by itself: strided copy, fill, cast and arithmetic.
#pragma once

#include "job.h"
#include "number.h"

// Positions per thread; src/engine/gpu/mod.rs counts tiles with the same numbers.
constexpr int kCopyDepth = 4, kMathDepth = 2, kCastDepth = 1;
constexpr int kCastLanes = 4;

struct StoreAsIs {
    template <class T> INLINE void operator()(char* out, const T& value) const { *reinterpret_cast<T*>(out) = value; }
};

template <class Word> INLINE void copy(const Job& job)
{
    const auto load = [&](const Tile& tile, u64 column, u64 row) { return *tile.at<Word>(job, 1, column, row); };
    walk<kCopyDepth>(job, load, StoreAsIs{});
}

template <class Word> INLINE void fill(const Job& job)
{
    Word word;
    memcpy(&word, job.value, sizeof word);
    walk<kCopyDepth>(
        job, [&](const Tile&, u64, u64) { return word; }, StoreAsIs{});
}

template <class T, class Work, int N> INLINE void mathOnPacks(const Job& job)
{
    using Values = Pack<T, N>;
    struct Inputs {
        Values a, b;
    };
    Work scale;
    memcpy(&scale, job.value, sizeof scale);
    const bool unary = job.op == Op::Scale, scaled = job.op != Op::Add && job.op != Op::Sub;
    const bool subtracts = job.op == Op::Sub || job.op == Op::SubScaled;
    const auto load = [&](const Tile& tile, u64 column, u64 row) {
        const Values a = *tile.at<Values>(job, 1, column, row);
        return Inputs{a, unary ? a : Values(*tile.at<Values>(job, 2, column, row))};
    };
    walk<kMathDepth>(job, load, [&](char* out, const Inputs& inputs) {
        Values results;
#pragma unroll
        for (int lane = 0; lane < N; ++lane) {
            const Work a = widen(inputs.a.lanes[lane]), b = widen(inputs.b.lanes[lane]);
            const Work term = scaled ? scale * b : b;
            results.lanes[lane] = Convert<T>::from(unary ? term : subtracts ? a - term : a + term);
        }
        StoreAsIs{}(out, results);
    });
}

template <class T, class Work> INLINE void math(const Job& job)
{
    if (job.packed)
        mathOnPacks<T, Work, 16 / sizeof(T)>(job);
    else
        mathOnPacks<T, Work, 1>(job);
}

template <class To, class From, int N> INLINE Pack<To, N> convertPack(const Pack<From, N> from)
{
    Pack<To, N> to;
#pragma unroll
    for (int lane = 0; lane < N; ++lane) to.lanes[lane] = Convert<To>::from(widen(from.lanes[lane]));
    return to;
}

// Calls `use` with a value of the type that `type` names.
template <class Use> INLINE void withType(Type type, Use use)
{
    switch (type) {
    case Type::Bool: return use(Bool{});
    case Type::I8: return use(static_cast<signed char>(0));
    case Type::I16: return use(short{});
    case Type::I32: return use(int{});
    case Type::I64: return use(i64{});
    case Type::U8: return use(u8{});
    case Type::U16: return use(u16{});
    case Type::U32: return use(u32{});
    case Type::U64: return use(u64{});
    case Type::F16: return use(F16{});
    case Type::Bf16: return use(Bf16{});
    case Type::F32: return use(float{});
    case Type::F64: return use(double{});
    }
}

// One kernel serves all the sources that `Wide` holds without loss, and every destination. The whole grid takes the
// same branches, and four kernels compile much faster than 169.
template <class Wide, int N> INLINE void castPacks(const Job& job)
{
    const auto load = [&](const Tile& tile, u64 column, u64 row) {
        Pack<Wide, N> wide{};
        withType(job.from, [&](auto from) {
            using Builtin = decltype(widen(from));
            constexpr bool sameKind = kIsFloat<Builtin> == kIsFloat<Wide> && (Builtin(-1) < 1) == (Wide(-1) < 1);
            if constexpr (sameKind && (!kIsFloat<Wide> || sizeof(Builtin) == sizeof(Wide)))
                wide = convertPack<Wide>(*tile.at<Pack<decltype(from), N>>(job, 1, column, row));
        });
        return wide;
    };
    walk<kCastDepth>(job, load, [&](char* out, const Pack<Wide, N>& wide) {
        withType(job.to, [&](auto to) { StoreAsIs{}(out, convertPack<decltype(to)>(wide)); });
    });
}

template <class Wide> INLINE void cast(const Job& job)
{
    if (job.packed)
        castPacks<Wide, kCastLanes>(job);
    else
        castPacks<Wide, 1>(job);
}
