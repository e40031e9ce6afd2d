// The finiteness test, and the functors that name a reduction.
#pragma once

#include "aether/view/Item.h"

namespace aether {

// Whether every component is finite. It is a reduction, as norm() is.
template <detail::OfRank<1> E> AETHER_INLINE_ constexpr auto isFinite(const E& expr)
{
    return detail::reduction<detail::IsFinite>(detail::unwrap(expr));
}

template <class T> struct SumOp {
    AETHER_INLINE_ constexpr T operator()(T a, T b) const { return a + b; }
};

template <class T> struct TimesOp {
    AETHER_INLINE_ constexpr T operator()(T a, T b) const { return a * b; }
};

template <class T> struct MaxOp {
    AETHER_INLINE_ constexpr T operator()(T a, T b) const { return a > b ? a : b; }
};

struct LogicalAndOp {
    AETHER_INLINE_ constexpr bool operator()(bool a, bool b) const { return a && b; }
};

} // namespace aether
