// Elementwise operations on views whose type and shape are known only at run time.
#pragma once

#include "aether/detail/Describe.h"

namespace aether::eval {

// a, a + b, a - b, s * a, a + s * b and a - s * b.
enum class RuntimeOp : unsigned char { Assign, Add, Sub, Scale, AddScaled, SubScaled };

inline namespace AETHER_MODE_ {

// Assign and Scale ignore `b`, and Assign casts. Operands are all host-accessible or all on one GPU, and may overlap.
// It has finished on return.
inline void runtimeEval(RuntimeOp op, const RuntimeView& a, const RuntimeView& b, const RuntimeView& out,
                        double scalar = 0.0)
{
    const aether_view views[] = {detail::toC(a), detail::toC(b), detail::toC(out)};
    detail::check(aether_compat_eval(static_cast<int32_t>(op), views, scalar, offset_max, detail::defaultStream(),
                                     detail::kBlocking));
}

} // namespace AETHER_MODE_
} // namespace aether::eval
