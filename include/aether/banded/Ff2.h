// A cheaper working type: the sum of two floats, good to 45 bits. An infinity may become NaN.
#pragma once

#include "aether/banded/BandRoot.h"

namespace aether::banded {

struct Ff2 {
    static constexpr int certifiedBits = 45;

    float hi, lo;

    Ff2() = default;
    AETHER_HD_ constexpr Ff2(float high, float low) : hi(high), lo(low) {}
    AETHER_HD_ constexpr Ff2(Band x) : hi(x.hi), lo(x.lo) {}

    AETHER_HD_ constexpr Band toBand() const { return {hi, lo, 0}; }
    AETHER_HD_ BandedReal toBandedReal() const { return toBand(); }
    double toDouble() const { return detail::bandToDouble(toBand()); }
};

AETHER_HD_ constexpr Ff2 operator-(Ff2 x) { return {-x.hi, -x.lo}; }

AETHER_HD_ inline Ff2 operator+(Ff2 a, Ff2 b)
{
    using namespace detail;
    const Exact his = exactSum(a.hi, b.hi);
    const Exact los = exactSum(a.lo, b.lo);
    const Exact middle = exactSum(his.error, los.value);
    return settled({his.value, middle.value, roundedSum(middle.error, los.error)});
}

AETHER_HD_ inline Ff2 operator-(Ff2 a, Ff2 b) { return a + -b; }

AETHER_HD_ inline Ff2 operator*(Ff2 a, Ff2 b)
{
    const detail::Exact first = detail::exactProduct(a.hi, b.hi);
    const float rest = math::fma(a.lo, b.hi, math::fma(a.hi, b.lo, math::fma(a.lo, b.lo, first.error)));
    const detail::Exact sum = detail::exactSum(first.value, rest);
    return {sum.value, sum.error};
}

AETHER_HD_ inline Ff2 operator/(Ff2 a, Ff2 b) { return a.toBand() / b.toBand(); }

AETHER_HD_ inline Ff2& operator+=(Ff2& a, Ff2 b) { return a = a + b; }
AETHER_HD_ inline Ff2& operator-=(Ff2& a, Ff2 b) { return a = a - b; }
AETHER_HD_ inline Ff2& operator*=(Ff2& a, Ff2 b) { return a = a * b; }
AETHER_HD_ inline Ff2& operator/=(Ff2& a, Ff2 b) { return a = a / b; }

AETHER_HD_ inline Ff2 fma(Ff2 a, Ff2 b, Ff2 c) { return a * b + c; }
// 0 for a negative number.
AETHER_HD_ inline Ff2 sqrt(Ff2 x) { return x.hi < 0 ? Ff2{} : Ff2(math::sqrt(x.toBand())); }
AETHER_HD_ inline Ff2 rsqrt(Ff2 x) { return math::rsqrt(x.toBand()); }

// The working types convert to the narrower ones, but must not do so unnoticed in a formula.
namespace detail {
template <class A, class B>
concept OtherWidth = A::certifiedBits != B::certifiedBits;
} // namespace detail

template <class A, detail::OtherWidth<A> B> void operator+(A, B) = delete;
template <class A, detail::OtherWidth<A> B> void operator-(A, B) = delete;
template <class A, detail::OtherWidth<A> B> void operator*(A, B) = delete;
template <class A, detail::OtherWidth<A> B> void operator/(A, B) = delete;

} // namespace aether::banded
