// The cheapest working type: one float.
#pragma once

#include "aether/banded/Ff2.h"

namespace aether::banded {

struct Ff1 {
    static constexpr int certifiedBits = 24;

    float v;

    Ff1() = default;
    AETHER_HD_ constexpr Ff1(float value) : v(value) {}
    AETHER_HD_ Ff1(Band x) : v(detail::roundedSum(x.hi, x.lo)) {}
    AETHER_HD_ Ff1(Ff2 x) : Ff1(x.toBand()) {}

    AETHER_HD_ constexpr Ff2 toFf2() const { return {v, 0}; }
    AETHER_HD_ BandedReal toBandedReal() const { return toFf2().toBandedReal(); }
    double toDouble() const { return v; }

    // As friends, these are not found for a Band and a float, which would both convert.
    AETHER_HD_ friend constexpr Ff1 operator-(Ff1 x) { return -x.v; }
    AETHER_HD_ friend Ff1 operator+(Ff1 a, Ff1 b) { return a.v + b.v; }
    AETHER_HD_ friend Ff1 operator-(Ff1 a, Ff1 b) { return a.v - b.v; }
    AETHER_HD_ friend Ff1 operator*(Ff1 a, Ff1 b) { return a.v * b.v; }
    AETHER_HD_ friend Ff1 operator/(Ff1 a, Ff1 b) { return a.v / b.v; }
};

AETHER_HD_ inline Ff1& operator+=(Ff1& a, Ff1 b) { return a = a + b; }
AETHER_HD_ inline Ff1& operator-=(Ff1& a, Ff1 b) { return a = a - b; }
AETHER_HD_ inline Ff1& operator*=(Ff1& a, Ff1 b) { return a = a * b; }
AETHER_HD_ inline Ff1& operator/=(Ff1& a, Ff1 b) { return a = a / b; }

AETHER_HD_ inline Ff1 fma(Ff1 a, Ff1 b, Ff1 c) { return math::fma(a.v, b.v, c.v); }
// 0 for a negative number.
AETHER_HD_ inline Ff1 sqrt(Ff1 x) { return x.v < 0 ? 0 : math::sqrt(x.v); }
AETHER_HD_ inline Ff1 rsqrt(Ff1 x) { return math::rsqrt(x.v); }

} // namespace aether::banded
