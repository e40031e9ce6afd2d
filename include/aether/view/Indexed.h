// Moving by an index, ordering and reducing, on whatever `transfer` takes. The functions of the same
// names in c_api.h have the contracts.
//
// Each blocks, unless it is given a stream; it is then queued there. CPP mode has no streams.
#pragma once

#include "aether/loops.h"
#include "aether/view/Transfer.h"

namespace aether {

enum class Reduce : aether_reduce {
    Sum = AETHER_REDUCE_SUM,
    Min = AETHER_REDUCE_MIN,
    Max = AETHER_REDUCE_MAX,
    SumSquares = AETHER_REDUCE_SUM_SQUARES,
};

inline namespace AETHER_MODE_ {

// dst[.., k, ..] = src[.., indices[k], ..]
inline void take(const detail::Output& dst, const detail::Described& src, int mode, const detail::Described& indices,
                 When when = {})
{
    detail::check(aether_view_take(dst, src, mode, indices, when.stream, when.flags));
}

// dst[.., indices[k], ..] = src[.., k, ..]
inline void put(const detail::Output& dst, const detail::Described& src, int mode, const detail::Described& indices,
                When when = {})
{
    detail::check(aether_view_put(dst, src, mode, indices, when.stream, when.flags));
}

// dst[.., indices[k], ..] += src[.., k, ..]
inline void putAdd(const detail::Output& dst, const detail::Described& src, int mode, const detail::Described& indices,
                   When when = {})
{
    detail::check(aether_view_put_add(dst, src, mode, indices, when.stream, when.flags));
}

inline void bin(const detail::Output& order, const detail::Output& offsets, const detail::Described& keys,
                When when = {})
{
    detail::check(aether_view_bin(order, offsets, keys, when.stream, when.flags));
}

inline void argsort(const detail::Output& order, const detail::Described& keys, When when = {})
{
    detail::check(aether_view_argsort(order, keys, when.stream, when.flags));
}

// Returns the number of true entries. It always blocks.
inline size_t nonzero(const detail::Output& indices, const detail::Described& mask, When when = {})
{
    return detail::get<size_t>(aether_view_nonzero, &indices.view, &mask.view, when.stream, when.flags);
}

// Over the modes where `dst` has extent 1.
inline void reduce(const detail::Output& dst, Reduce op, const detail::Described& src, When when = {})
{
    const auto code = static_cast<aether_reduce>(op);
    detail::check(aether_view_reduce(dst, code, src, when.stream, when.flags));
}

// Over all modes, to one value on the host. It always blocks.
template <class T>
    requires(!detail::Operand<T>)
T reduce(Reduce op, const detail::Described& src, When when = {})
{
    T result{};
    const std::vector<int64_t> ones(AETHER_MAX_RANK, 1);
    const auto dst = detail::get<aether_view>(aether_view_make, &result, detail::toC(dtype_of<T>()),
                                              detail::toC(Device{}), src.view.rank, ones.data(), nullptr);
    detail::check(aether_view_reduce(&dst, static_cast<aether_reduce>(op), src, when.stream, when.flags));
    return result;
}

#ifdef AETHER_HAS_CUDA
// Waits for the stream, and throws if a call queued on it met an index or a key that is out of range.
inline void checkIndices(Stream stream) { detail::check(aether_stream_check(detail::toC(stream))); }
#endif

} // namespace AETHER_MODE_

namespace detail {
inline namespace AETHER_LOOPS_ {

// An expression that has no memory of its own to describe.
template <class E>
concept Computed = Varying<E> && !Describable<E>;

// The body that gives an expression's elements, or their squares, as Ts.
template <class E, class T, bool Squared> struct Terms {
    static constexpr bool isForKernels = true;
    E source;

    AETHER_INLINE_ auto operator()(const SampleIndex& i) const
    {
        typename Shape<ExtentsOf<E>>::template As<Item, T> terms;
        detail::assign(terms, detail::castOf<T>(source), i);
        if constexpr (Squared) terms = terms.cwiseMul(terms);
        return terms;
    }
};

// To integers, it is the library's cast, which gives a value for any total.
template <class To, class Total> void convertTotals(To* results, const Total* totals, size_t count)
{
    if constexpr (Integer<To> && Real<Total>)
        aether::transfer(detail::listView(results, count), detail::listView(totals, count));
    else
        for (size_t k = 0; k < count; ++k) results[k] = static_cast<To>(totals[k]);
}

// Reduces the samples of an expression, and then its elements too unless the Result has them.
template <class Result, class Kind, bool Squared, class E> Result reduced(const E& expr, When when)
{
    using T = If<Real<ElementOf<AsExpression<Result>>> && !Real<ElementOf<E>>, double, ElementOf<E>>;
    using Total = typename Kind::template Total<T>;
    const Surveyed surveyed(expr, when);
    if (surveyed.samples == 0 && !kSame<Kind, Adding>)
        err::fail("reduce", err::device_label(surveyed.place), 0, "an empty minimum or maximum has no value");

    using Body = Terms<decltype(surveyed.source), Total, Squared>;
    const auto totals = detail::foldOn<Kind>(surveyed.place, 0, surveyed.samples, Body{surveyed.source}, when);
    Result result{};
    if constexpr (Operand<Result>) {
        static_assert(kSame<ExtentsOf<Result>, ExtentsOf<E>>, "reduce to a number, or to an item of the same shape");
        detail::convertTotals(result.data(), totals.data(), totals.size());
    } else {
        Total total = totals.data()[0];
        for (size_t k = 1; k < totals.size(); ++k) total = Kind::step(total, totals.data()[k]);
        detail::convertTotals(&result, &total, 1);
    }
    return result;
}

} // namespace AETHER_LOOPS_
} // namespace detail

inline namespace AETHER_LOOPS_ {

// The same for an expression over whole views, on the loops of loops.h. If T is an Item, each element is reduced
// by itself, as in reduce<Vec3d>(Reduce::Sum, mass * v).
template <class T, detail::Varying E>
    requires detail::Computed<E> || detail::Operand<T>
T reduce(Reduce op, const E& expr, When when = {})
{
    const auto& source = detail::unwrap(expr);
    switch (op) {
    case Reduce::Sum: return detail::reduced<T, detail::Adding, false>(source, when);
    case Reduce::SumSquares: return detail::reduced<T, detail::Adding, true>(source, when);
    case Reduce::Min: return detail::reduced<T, detail::Seeking<false>, false>(source, when);
    case Reduce::Max: return detail::reduced<T, detail::Seeking<true>, false>(source, when);
    }
    err::fail("reduce", "n/a", 0, "unknown reduction");
}

template <detail::Operand T, detail::Container C> T reduce(Reduce op, const C& items, When when = {})
{
    return aether::reduce<T>(op, detail::viewOf(items), when);
}

template <int = 0> void reduce(Reduce, detail::Anything) = delete; // name the result, as in reduce<double>(...)

// These store the expression's values first.
template <detail::Computed E> void reduce(const detail::Output& dst, Reduce op, const E& expr, When when = {})
{
    aether::reduce(dst, op, detail::evaluated(expr, when).view(), when);
}

template <detail::Computed E> size_t nonzero(const detail::Output& indices, const E& mask, When when = {})
{
    return aether::nonzero(indices, detail::evaluated(mask, detail::blocking(when)).view(), when);
}

} // namespace AETHER_LOOPS_
} // namespace aether
