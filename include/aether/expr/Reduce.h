// The finiteness test, and the functors that name a reduction.
#pragma once

#include "aether/view/Item.h"

namespace aether {

// Whether every component of sample 0 is finite.
template <detail::OfRank<1> E> AETHER_HD_ constexpr bool isFinite(const E& expr)
{
    using T = detail::ScalarFor<E>;
    const Item<T, detail::kExtent<E, 0>> values = expr;
    bool finite = true;
    for (size_t k = 0; k < values.size(); ++k) finite = finite && math::isfinite(WorkingType<T>::toWorking(values(k)));
    return finite;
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
