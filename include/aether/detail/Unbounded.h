// A float or a double with an exponent of its own, which neither overflows nor underflows. Each operation rounds as the
// plain one does, so a formula gives the plain bits wherever those stay in range. It is slow, and for rare cases only.
#pragma once

#include "aether/math/math.h"

namespace aether::detail {

template <Real T> class Unbounded {
public:
    Unbounded() = default;

    // value * 2^exponent
    AETHER_HD_ explicit Unbounded(T value, int exponent = 0) : fraction_(value), exponent_(exponent)
    {
        int own = 0;
        if (math::isfinite(value)) fraction_ = static_cast<T>(::frexp(static_cast<double>(value), &own));
        exponent_ = value == 0 ? kBelowAll : exponent + own;
    }

    AETHER_HD_ T value() const { return inUnitsOf(0); }

    AETHER_HD_ Unbounded operator*(Unbounded b) const
    {
        return Unbounded(fraction_ * b.fraction_, exponent_ + b.exponent_);
    }

    AETHER_HD_ Unbounded operator/(Unbounded b) const
    {
        return Unbounded(fraction_ / b.fraction_, exponent_ - b.exponent_);
    }

    AETHER_HD_ Unbounded operator+(Unbounded b) const
    {
        const int larger = exponent_ > b.exponent_ ? exponent_ : b.exponent_;
        return Unbounded(inUnitsOf(larger) + b.inUnitsOf(larger), larger);
    }

    AETHER_HD_ Unbounded operator-() const { return Unbounded(-fraction_, exponent_); }
    AETHER_HD_ Unbounded operator-(Unbounded b) const { return *this + -b; }

private:
    // The exponent of zero, so that a sum takes that of its other term.
    static constexpr int kBelowAll = -(1 << 20);

    AETHER_HD_ T inUnitsOf(int exponent) const
    {
        return static_cast<T>(::ldexp(static_cast<double>(fraction_), exponent_ - exponent));
    }

    T fraction_ = 0;
    int exponent_ = kBelowAll;
};

} // namespace aether::detail
