// The type that banded numbers compute in: the sum of three floats, which holds about 70 bits.
//
// An operation finds the exact partial results of the leading limbs, sums the small ones plainly, and then passes
// rounding errors down until the limbs no longer overlap. Results are accurate while everything on the way is zero or
// has an exponent from -88 to 107; nothing checks that.
#pragma once

#include "aether/banded/detail/Limbs.h"

namespace aether::banded {

// It is infinite or NaN when `hi` is, and its other limbs are then zero.
struct Band {
    static constexpr int certifiedBits = 53;

    // |lo| is at most one ULP of `hi`.
    float hi, lo, tail;

    Band() = default;
    AETHER_HD_ constexpr Band(float high, float low, float last) : hi(high), lo(low), tail(last) {}

    AETHER_HD_ static constexpr Band fromBits(uint32_t high, uint32_t low, uint32_t last)
    {
        return {__builtin_bit_cast(float, high), __builtin_bit_cast(float, low), __builtin_bit_cast(float, last)};
    }

    AETHER_HD_ constexpr void toBits(uint32_t& high, uint32_t& low, uint32_t& last) const
    {
        high = __builtin_bit_cast(uint32_t, hi);
        low = __builtin_bit_cast(uint32_t, lo);
        last = __builtin_bit_cast(uint32_t, tail);
    }
};

namespace detail {

AETHER_HD_ constexpr Band single(float value) { return {value, 0, 0}; }

// The same sum, of limbs that do not overlap unless the first two cancel.
AETHER_HD_ inline Band settled(Band x)
{
    const Exact lower = exactSum(x.lo, x.tail);
    const Exact upper = exactSum(x.hi, lower.value);
    const Exact rest = exactSum(upper.error, lower.error);
    return {upper.value, rest.value, rest.error};
}

// A result that overflowed, or had a special operand, is that of the leading limbs alone.
AETHER_HD_ inline Band withSpecials(Band result, float ofLeading)
{
    if (hasFiniteBits(result.hi)) return result;
    return single(hasFiniteBits(ofLeading) ? math::copysign(infinity(), ofLeading) : ofLeading);
}

// x * 2^exponent.
AETHER_HD_ inline Band scaled(Band x, int exponent)
{
    const float hi = ::ldexpf(x.hi, exponent);
    return hasFiniteBits(hi) ? Band(hi, ::ldexpf(x.lo, exponent), ::ldexpf(x.tail, exponent)) : single(hi);
}

inline double bandToDouble(Band x)
{
    return roundedSum(static_cast<double>(x.hi), roundedSum(static_cast<double>(x.lo), static_cast<double>(x.tail)));
}

} // namespace detail

AETHER_HD_ constexpr Band operator-(Band x) { return {-x.hi, -x.lo, -x.tail}; }

// Nothing is rounded above the fourth order, so the sum keeps its accuracy when the operands cancel.
AETHER_HD_ inline Band operator+(Band a, Band b)
{
    using namespace detail;
    const Exact his = exactSum(a.hi, b.hi);
    const Exact los = exactSum(a.lo, b.lo);
    const Exact tails = exactSum(a.tail, b.tail);
    const Exact second = exactSum(his.error, los.value);
    const Exact partOfThird = exactSum(los.error, tails.value);
    const Exact third = exactSum(second.error, partOfThird.value);
    const float fourth = roundedSum(roundedSum(tails.error, partOfThird.error), third.error);

    const Exact top = exactSum(his.value, second.value);
    const Exact middle = exactSum(top.error, third.value);
    return withSpecials(settled(settled({top.value, middle.value, roundedSum(middle.error, fourth)})), his.value);
}

AETHER_HD_ inline Band operator-(Band a, Band b) { return a + -b; }

AETHER_HD_ inline Band operator*(Band a, Band b)
{
    using namespace detail;
    const Exact first = exactProduct(a.hi, b.hi);
    const Exact left = exactProduct(a.hi, b.lo);
    const Exact right = exactProduct(a.lo, b.hi);
    const Exact crossed = exactSum(left.value, right.value);
    const Exact second = exactSum(first.error, crossed.value);

    const float smallTerms[] = {left.error,
                                right.error,
                                crossed.error,
                                second.error,
                                roundedProduct(a.lo, b.lo),
                                roundedProduct(a.hi, b.tail),
                                roundedProduct(a.tail, b.hi)};
    float third = roundedSum(roundedProduct(a.lo, b.tail), roundedProduct(a.tail, b.lo));
    for (const float term : smallTerms) third = roundedSum(third, term);
    return withSpecials(settled({first.value, second.value, third}), first.value);
}

// Long division, a float at a time.
AETHER_HD_ inline Band operator/(Band a, Band b)
{
    using namespace detail;
    const float first = roundedQuotient(a.hi, b.hi);
    if (first == 0) return single(first);
    const Band rest = a - b * single(first);
    const float second = roundedQuotient(rest.hi, b.hi);
    const float third = roundedQuotient((rest - b * single(second)).hi, b.hi);
    return withSpecials(settled({first, second, third}), first);
}

template <IsBandedFamily T> AETHER_HD_ T& operator+=(T& a, Band b) { return a = a + b; }
template <IsBandedFamily T> AETHER_HD_ T& operator-=(T& a, Band b) { return a = a - b; }
template <IsBandedFamily T> AETHER_HD_ T& operator*=(T& a, Band b) { return a = a * b; }
template <IsBandedFamily T> AETHER_HD_ T& operator/=(T& a, Band b) { return a = a / b; }

namespace detail {

// A float that compares with zero as `a` does with `b`. Beside a stored number, a Band counts as it would be stored.
template <class A, class B> AETHER_HD_ float order(A a, B b)
{
    using Common = aether::detail::If<IsBandedStorage<A>, A, B>;
    const Band first = Common(a);
    const Band second = Common(b);
    return !hasFiniteBits(first.hi) && first.hi == second.hi ? 0 : (first - second).hi;
}

} // namespace detail

template <IsBandedFamily A, IsBandedFamily B> AETHER_HD_ bool operator==(A a, B b) { return detail::order(a, b) == 0; }
template <IsBandedFamily A, IsBandedFamily B> AETHER_HD_ bool operator!=(A a, B b) { return detail::order(a, b) != 0; }
template <IsBandedFamily A, IsBandedFamily B> AETHER_HD_ bool operator<(A a, B b) { return detail::order(a, b) < 0; }
template <IsBandedFamily A, IsBandedFamily B> AETHER_HD_ bool operator<=(A a, B b) { return detail::order(a, b) <= 0; }
template <IsBandedFamily A, IsBandedFamily B> AETHER_HD_ bool operator>(A a, B b) { return detail::order(a, b) > 0; }
template <IsBandedFamily A, IsBandedFamily B> AETHER_HD_ bool operator>=(A a, B b) { return detail::order(a, b) >= 0; }

} // namespace aether::banded
