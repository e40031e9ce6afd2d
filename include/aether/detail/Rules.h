// What each operation computes. A rule gives element K of its result from its operands, for a sample or, if it is
// `vectorised`, for a group. Sums run in ascending order from the first term, and nothing calls fma.
#pragma once

#include "aether/detail/Evaluate.h"
#include "aether/math/math.h"

namespace aether::detail {

struct Vectorised {
    static constexpr bool vectorised = true, rereads = false;
};
struct PerSample {
    static constexpr bool vectorised = false, rereads = false;
};

// For a rule that reads an operand's elements several times: when it is a whole right side, they are computed first.
template <class Kind> struct Rereading : Kind {
    static constexpr bool rereads = true;
};

// For an operation that the original lacks. See kNeedsSample.
template <class Kind> struct Added : Kind {
    static constexpr bool isAdded = true;
};

template <class Rule>
concept IsAdded = Rule::isAdded;

// For a rule whose elements share most of their work. Self::all makes them at once, in place of the operand's.
template <class Self, class Kind> struct Whole : Rereading<Kind> {
    static constexpr bool makesAll = true;

    template <size_t K, class At, class E> AETHER_INLINE_ static constexpr auto element(const At& at, const E& e)
    {
        return Self::all(at, detail::snapshot(e, at)).values[K];
    }
};

template <class Rule>
concept MakesAll = Rule::makesAll;

#define AETHER_RULE_(...)                                                                                              \
    template <size_t K, class At> AETHER_INLINE_ static constexpr auto element(const At& at, __VA_ARGS__)

// Applies F to the same element of every operand. An operand of scalars serves all elements.
template <class F, class Kind> struct Zip : Kind {
    template <size_t K, class At, class... E> AETHER_INLINE_ static constexpr auto element(const At& at, const E&... e)
    {
        return F::apply(detail::read<K % kSizeOf<E>>(e, at)...);
    }
};

// A group's vectors are sized for its own element type, so only what fits in those is converted as a vector.
template <class From, class To>
concept ConvertsAsVector = (Real<From> || Integer<From>)&&(Real<To> || Integer<To>)&&sizeof(From) <= sizeof(To);

template <class From, class To> struct Cast : If<ConvertsAsVector<From, To>, Vectorised, PerSample> {
    template <size_t K, class At, class E> AETHER_INLINE_ static constexpr auto element(const At& at, const E& e)
    {
        if constexpr (IsGroup<At>) {
            From before[At::width] = {};
            To after[At::width] = {};
            toLanes(before, detail::read<K>(e, at));
            for (size_t k = 0; k < At::width; ++k) after[k] = static_cast<To>(before[k]);
            return fromLanes<typename At::template Values<To>>(after);
        } else {
            const From stored = WorkingType<From>::fromWorking(detail::read<K>(e, at));
            return WorkingType<To>::toWorking(static_cast<To>(stored));
        }
    }
};

#define AETHER_FUNCTION_(Name, Kind, parameters, result)                                                               \
    struct Name##Function {                                                                                            \
        template <class V> AETHER_INLINE_ static constexpr V apply parameters { return result; }                       \
    };                                                                                                                 \
    using Name = Zip<Name##Function, Kind>

AETHER_FUNCTION_(Add, Vectorised, (const V& a, const V& b), a + b);
AETHER_FUNCTION_(Subtract, Vectorised, (const V& a, const V& b), a - b);
AETHER_FUNCTION_(Multiply, Vectorised, (const V& a, const V& b), (a * b));
AETHER_FUNCTION_(Divide, Vectorised, (const V& a, const V& b), a / b);
AETHER_FUNCTION_(Negate, Vectorised, (const V& a), -a);
AETHER_FUNCTION_(Min, PerSample, (const V& a, const V& b), math::fmin(a, b));
AETHER_FUNCTION_(Max, PerSample, (const V& a, const V& b), math::fmax(a, b));
AETHER_FUNCTION_(Pow, PerSample, (const V& a, const V& b), math::pow(a, b));

// Picks a block of `Columns` columns out of the operand's elements: segments, rows, columns and transposes.
template <size_t First, size_t Columns, size_t RowStep, size_t ColumnStep> struct Pick : Vectorised {
    AETHER_RULE_(const auto& e)
    {
        return detail::read<First + K / Columns * RowStep + K % Columns * ColumnStep>(e, at);
    }
};

template <size_t A, size_t B, size_t StepB, class At, class X, class Y, size_t... Ks>
AETHER_INLINE_ constexpr auto sumOfProducts(const At& at, const X& x, const Y& y, Indices<Ks...> /*terms*/)
{
    return (... + (detail::read<A + Ks>(x, at) * detail::read<B + Ks * StepB>(y, at)));
}

// A matrix product. A vector is one column, a dot product one row by one column, and an outer product has Inner 1.
template <size_t Inner, size_t Columns> struct Product : Rereading<Vectorised> {
    AETHER_RULE_(const auto& a, const auto& b)
    {
        return sumOfProducts<K / Columns * Inner, K % Columns, Columns>(at, a, b, Below<Inner>{});
    }
};

// The sum of every Step-th element, N in all.
template <size_t N, size_t Step = 1> struct Sum : Vectorised {
    template <class At, size_t... Ks>
    AETHER_INLINE_ static constexpr auto of(const At& at, const auto& e, Indices<Ks...> /*terms*/)
    {
        return (... + detail::read<Ks * Step>(e, at));
    }
    AETHER_RULE_(const auto& e) { return of(at, e, Below<N>{}); }
};

struct IsFinite : PerSample {
    AETHER_RULE_(const auto& e)
    {
        const auto all = detail::snapshot(e, at);
        bool finite = true;
        for (const auto value : all.values) finite = finite && math::isfinite(value);
        return finite;
    }
};

// Whether any element is true, if `Deciding` is; and otherwise whether all are.
template <bool Deciding> struct Quantifier : PerSample {
    AETHER_RULE_(const auto& e)
    {
        const auto all = detail::snapshot(e, at);
        bool decided = false;
        for (const bool value : all.values) decided |= value == Deciding;
        return decided == Deciding;
    }
};

// a[I] * b[J] - a[P] * b[Q]
template <size_t I, size_t J, size_t P, size_t Q, class At, class A, class B>
AETHER_INLINE_ constexpr auto difference(const At& at, const A& a, const B& b)
{
    return detail::read<I>(a, at) * detail::read<J>(b, at) - detail::read<P>(a, at) * detail::read<Q>(b, at);
}

struct Cross : Rereading<Vectorised> {
    AETHER_RULE_(const auto& a, const auto& b)
    {
        return difference<(K + 1) % 3, (K + 2) % 3, (K + 2) % 3, (K + 1) % 3>(at, a, b);
    }
};

// Quaternions are (w, x, y, z). In the Hamilton product, p[I] meets q[I xor K].
struct QuatProduct : Rereading<Vectorised> {
    template <size_t I, size_t K, class At, class V>
    AETHER_INLINE_ static constexpr V add(const V& sum, const At& at, const auto& p, const auto& q)
    {
        const V term = detail::read<I>(p, at) * detail::read<I ^ K>(q, at);
        return K == 0 || K == I % 3 + 1 ? sum - term : sum + term;
    }
    AETHER_RULE_(const auto& p, const auto& q)
    {
        return add<3, K>(add<2, K>(add<1, K>(detail::read<0>(p, at) * detail::read<K>(q, at), at, p, q), at, p, q), at,
                         p, q);
    }
};

struct QuatConjugate : Vectorised {
    AETHER_RULE_(const auto& q) { return K == 0 ? detail::read<K>(q, at) : -detail::read<K>(q, at); }
};

struct PureQuat : Vectorised {
    AETHER_RULE_(const auto& v)
    {
        if constexpr (K == 0)
            return spread<At>(working_type_t<ElementOf<decltype(v)>>{});
        else
            return detail::read<K - 1>(v, at);
    }
};

// With u = (x, y, z) and t = 2 (u cross v), the result is (v + w t) + (u cross t).
struct QuatRotate : Rereading<Vectorised> {
    template <size_t I, class At> AETHER_INLINE_ static constexpr auto t(const At& at, const auto& q, const auto& v)
    {
        const auto cross = difference<(I + 1) % 3 + 1, (I + 2) % 3, (I + 2) % 3 + 1, (I + 1) % 3>(at, q, v);
        return spread<At>(wholeNumber<working_type_t<ElementOf<decltype(v)>>>(2)) * cross;
    }
    AETHER_RULE_(const auto& q, const auto& v)
    {
        constexpr size_t next = (K + 1) % 3, last = (K + 2) % 3;
        return (detail::read<K>(v, at) + detail::read<0>(q, at) * t<K>(at, q, v)) +
               (detail::read<next + 1>(q, at) * t<last>(at, q, v) - detail::read<last + 1>(q, at) * t<next>(at, q, v));
    }
};

// Only the chosen side is evaluated.
struct Select : PerSample {
    AETHER_RULE_(const auto& condition, const auto& a, const auto& b)
    {
        return detail::read<K % kSizeOf<decltype(condition)>>(condition, at) ? detail::read<K>(a, at)
                                                                             : detail::read<K>(b, at);
    }
};

#undef AETHER_RULE_

} // namespace aether::detail
