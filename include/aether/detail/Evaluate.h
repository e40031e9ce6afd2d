// The one evaluator, for samples, SIMD packets and GPU bundles.
//
// `read<K>(e, at)` is element K, in row-major order, of an expression. `at` is one sample, which gives a scalar, or a
// Group of samples, which gives a vector of them. Whatever has no vector form is read lane by lane, so every
// expression works everywhere.
#pragma once

#include "aether/dtype/WorkingType.h"
#include "aether/index/BundleIndex.h"
#include "aether/layout/Extents.h"

namespace aether::detail {

template <class E> using ElementOf = Bare<typename Bare<E>::element_type>;
template <class E> using ExtentsOf = typename Bare<E>::element_extents;
template <class E> inline constexpr size_t kSizeOf = Shape<ExtentsOf<E>>::size;

// One sample of a group, and its place in it.
struct Lane : SampleIndex {
    size_t place;
};

// A vector of samples on a GPU, where it is just registers.
template <class T, size_t W> struct Lanes {
    T lanes[W];

    AETHER_INLINE_ static constexpr Lanes broadcast(T value)
    {
        Lanes result{};
        for (T& lane : result.lanes) lane = value;
        return result;
    }

    AETHER_INLINE_ static constexpr Lanes load(const T* from)
    {
        Lanes result{};
#ifdef __CUDA_ARCH__
        if (isPacked(from)) {
            for (size_t k = 0; k < W; k += sizeof(uint4) / sizeof(T)) {
                const uint4 bits = *reinterpret_cast<const uint4*>(from + k);
                memcpy(result.lanes + k, &bits, sizeof bits);
            }
            return result;
        }
#endif
        for (size_t k = 0; k < W; ++k) result.lanes[k] = from[k];
        return result;
    }

    AETHER_INLINE_ static constexpr void store(T* to, const Lanes& value)
    {
#ifdef __CUDA_ARCH__
        if (isPacked(to)) {
            for (size_t k = 0; k < W; k += sizeof(uint4) / sizeof(T)) {
                uint4 bits;
                memcpy(&bits, value.lanes + k, sizeof bits);
                *reinterpret_cast<uint4*>(to + k) = bits;
            }
            return;
        }
#endif
        for (size_t k = 0; k < W; ++k) to[k] = value.lanes[k];
    }

#define AETHER_LANEWISE_(op)                                                                                           \
    AETHER_INLINE_ constexpr Lanes operator op(const Lanes& other) const                                               \
    {                                                                                                                  \
        Lanes result{};                                                                                                \
        for (size_t k = 0; k < W; ++k) result.lanes[k] = static_cast<T>(lanes[k] op other.lanes[k]);                   \
        return result;                                                                                                 \
    }
    AETHER_LANEWISE_(+)
    AETHER_LANEWISE_(-)
    AETHER_LANEWISE_(*)
    AETHER_LANEWISE_(/)
#undef AETHER_LANEWISE_

    AETHER_INLINE_ constexpr Lanes operator-() const
    {
        Lanes result{};
        for (size_t k = 0; k < W; ++k) result.lanes[k] = static_cast<T>(-lanes[k]);
        return result;
    }

private:
    // Whether the lanes can move in 128-bit accesses. Those use another type than T, or the compiler would merge them
    // with the narrow ones.
    AETHER_INLINE_ static bool isPacked(const T* address)
    {
        return sizeof(Lanes) % 16 == 0 && reinterpret_cast<size_t>(address) % 16 == 0;
    }
};

// Between a vector and a local array. On a GPU, load and store look at the address, which would force the array out of
// the registers.
template <class Values, class T, size_t W> AETHER_INLINE_ constexpr Values fromLanes(const T (&lanes)[W])
{
    if constexpr (kSame<Values, Lanes<T, W>>) {
        Values values{};
        for (size_t k = 0; k < W; ++k) values.lanes[k] = lanes[k];
        return values;
    } else {
        return Values::load(lanes);
    }
}

template <class Values, class T, size_t W> AETHER_INLINE_ constexpr void toLanes(T (&lanes)[W], const Values& values)
{
    if constexpr (kSame<Values, Lanes<T, W>>) {
        for (size_t k = 0; k < W; ++k) lanes[k] = values.lanes[k];
    } else {
        Values::store(lanes, values);
    }
}

// W consecutive samples from `base` on, held in `Vector`s. Lane k's SampleIndex has `workBase + k` as its work().
template <template <class, size_t> class Vector, size_t W> struct Group {
    static constexpr size_t width = W;
    template <class T> using Values = Vector<T, W>;

    size_t base, workBase;

    AETHER_INLINE_ constexpr Lane lane(size_t k) const
    {
        return {{static_cast<offset_t>(base + k), static_cast<offset_t>(workBase + k)}, k};
    }
};

template <class At>
concept IsGroup = requires { At::width; };
template <class At>
concept Position = IsGroup<At> || OneOf<At, SampleIndex, Lane>;

// The library's own expressions keep their evaluation private, and befriend this.
struct Access {
    template <size_t K, class E, class At>
    AETHER_INLINE_ static constexpr auto read(const E& e, const At& at) -> decltype(e.template readElement_<K>(at))
    {
        return e.template readElement_<K>(at);
    }

    template <class Result, class E, class At>
    AETHER_INLINE_ static constexpr auto readAll(const E& e, const At& at) -> decltype(e.template readAll_<Result>(at))
    {
        return e.template readAll_<Result>(at);
    }

    template <class E> AETHER_HD_ static constexpr auto sampleCounts(const E& e) -> decltype(e.sampleCounts_())
    {
        return e.sampleCounts_();
    }

    template <class F, class E>
    AETHER_INLINE_ static constexpr auto mapLeaves(const E& e, F& f) -> decltype(e.mapLeaves_(f))
    {
        return e.mapLeaves_(f);
    }

    template <size_t K, class E, class At, class Value>
    AETHER_INLINE_ static constexpr auto write(E& e, const At& at, const Value& value)
        -> decltype(e.template writeElement_<K>(at, value))
    {
        return e.template writeElement_<K>(at, value);
    }
};

// Element K of a leaf by the public protocol, which is all that a user's own expression has.
template <size_t K, class E, size_t... Modes>
AETHER_INLINE_ constexpr decltype(auto) evalFlat(E& e, const SampleIndex& i, Indices<Modes...> /*modes*/)
{
    return e.template eval<Shape<ExtentsOf<E>>::index(K, Modes)...>(i);
}

template <size_t K, class E, class At> AETHER_INLINE_ constexpr auto read(const E& e, const At& at)
{
    using T = ElementOf<E>;
    if constexpr (requires { Access::read<K>(e, at); }) {
        return Access::read<K>(e, at);
    } else if constexpr (IsGroup<At>) {
        T lanes[At::width] = {};
        for (size_t k = 0; k < At::width; ++k) lanes[k] = detail::read<K>(e, at.lane(k));
        return fromLanes<typename At::template Values<T>>(lanes);
    } else {
        // A user's node may already give the working type.
        auto value = evalFlat<K>(e, at, Below<ExtentsOf<E>::Rank>{});
        if constexpr (kSame<decltype(value), working_type_t<T>>)
            return value;
        else
            return WorkingType<T>::toWorking(value);
    }
}

template <size_t K, class E, class At, class Value>
AETHER_INLINE_ constexpr void write(E& e, const At& at, const Value& value)
{
    using T = ElementOf<E>;
    if constexpr (requires { Access::write<K>(e, at, value); }) {
        Access::write<K>(e, at, value);
    } else if constexpr (IsGroup<At>) {
        T lanes[At::width] = {};
        toLanes(lanes, value);
        for (size_t k = 0; k < At::width; ++k) detail::write<K>(e, at.lane(k), lanes[k]);
    } else {
        evalFlat<K>(e, at, Below<ExtentsOf<E>::Rank>{}) = WorkingType<T>::fromWorking(value);
    }
}

// The same expression over what `f` makes of each of its leaves. A user's own expression is a leaf here.
AETHER_EITHER_SIDE_
template <class E, class F> AETHER_INLINE_ constexpr decltype(auto) mapLeaves(const E& e, F& f)
{
    if constexpr (requires { Access::mapLeaves(e, f); })
        return Access::mapLeaves(e, f);
    else
        return f(e);
}

// A scalar as what `read` gives at `at`.
template <class At, class T> AETHER_INLINE_ constexpr auto spread(const T& value)
{
    if constexpr (IsGroup<At>)
        return At::template Values<T>::broadcast(value);
    else
        return value;
}

// Every element of the expression E at one place. It can stand in for E there.
template <class E, class V> struct Snapshot {
    using element_type = ElementOf<E>;
    using element_extents = ExtentsOf<E>;
    using Value = V;

    V values[kSizeOf<E>];

    template <size_t K, class At> AETHER_INLINE_ constexpr V readElement_(const At& /*at*/) const { return values[K]; }
};

template <class E, class Result, class At>
concept ReadsAll = requires(const E& e, const At& at) { Access::readAll<Result>(e, at); };

template <class E, class At, size_t... Ks>
AETHER_INLINE_ constexpr auto snapshot(const E& e, const At& at, Indices<Ks...> /*elements*/)
{
    using Result = Snapshot<E, decltype(detail::read<0>(e, at))>;
    if constexpr (ReadsAll<E, Result, At>)
        return Access::readAll<Result>(e, at);
    else
        return Result{{detail::read<Ks>(e, at)...}};
}

template <class E, class At> AETHER_INLINE_ constexpr auto snapshot(const E& e, const At& at)
{
    return detail::snapshot(e, at, Below<kSizeOf<E>>{});
}

// Computes the whole right side before it stores, so the target may appear in it.
template <class L, class R, class At, size_t... Ks>
AETHER_INLINE_ constexpr void assignAll(L& dest, const R& expr, const At& at, Indices<Ks...> all)
{
    const auto right = detail::snapshot(expr, at, all);
    (detail::write<Ks>(dest, at, right.values[Ks]), ...);
}

template <class L, class R, Position At> AETHER_INLINE_ constexpr void assign(L& dest, const R& expr, const At& at)
{
    if constexpr (kSizeOf<R> > 0) assignAll(dest, expr, at, Below<kSizeOf<R>>{});
}

// Assigns the first `active` samples of a group: at once if they are all of it, and vectors can hold the elements.
template <class L, class R, class At>
AETHER_INLINE_ constexpr void assignGroup(L& dest, const R& expr, const At& at, size_t active)
{
    using T = ElementOf<R>;
    if constexpr ((Real<T> || Integer<T>)&&kSame<T, working_type_t<T>> && At::width > 1) {
        if (active == At::width) return assign(dest, expr, at);
    }
    for (size_t k = 0; k < At::width && k < active; ++k) assign(dest, expr, at.lane(k));
}

} // namespace aether::detail
