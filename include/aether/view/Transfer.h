// Copies and arithmetic between any typed views, runtime views and tensors. A std::vector, a span or any other list of
// numbers or Items in host memory is a view too, and so is an Array, for its host copy.
#pragma once

#include "aether/eval/Runtime.h"
#include "aether/interop/Tensor.h"

namespace aether {

// How a transfer turns a float into an integer. Nearest takes ties to even.
enum class TransferRounding : uint8_t { TowardZero = 0, Nearest = AETHER_ROUND_NEAREST, Down = AETHER_ROUND_DOWN };

namespace detail {

constexpr aether_flags withRounding(aether_flags flags, TransferRounding rounding)
{
    return flags | static_cast<aether_flags>(rounding);
}

// A view, or nullptr for one that is left out.
struct MaybeDescribed {
    MaybeDescribed(std::nullptr_t) {}
    template <Describable V> MaybeDescribed(const V& of) : isGiven(true), view(detail::toC(of)) {}
    operator const aether_view*() const { return isGiven ? &view : nullptr; }

    bool isGiven = false;
    aether_view view;
};

inline void evalInto(const Output& dst, eval::RuntimeOp op, const Described& a, const Described& b, double scale,
                     aether_stream stream, aether_flags flags)
{
    if (op == eval::RuntimeOp::Assign) return check(aether_view_copy(dst, a, stream, flags));
    check(aether_view_eval(dst, static_cast<aether_op>(op), a, b, {scale, 0}, stream, flags));
}

} // namespace detail

inline namespace AETHER_MODE_ {

// Copies between any two typed views, runtime views or tensors of one shape: in any layout, on any devices, and with a
// cast if their types differ. Gaps are not written, and overlap gives the result of reading first.
inline void transfer(const detail::Output& dst, const detail::Described& src, TransferRounding rounding = {})
{
    const aether_flags flags = detail::withRounding(detail::kBlocking, rounding);
    detail::check(aether_view_copy(dst, src, detail::defaultStream(), flags));
}

// Stores src * scale + bias, cast to the type of `dst`, in one pass between any layouts and devices. `scale` and `bias`
// broadcast to the shape, and either may be nullptr. aether_view_convert gives the working type.
inline void transferScaled(const detail::Output& dst, const detail::Described& src, const detail::MaybeDescribed& scale,
                           const detail::MaybeDescribed& bias, TransferRounding rounding = {})
{
    const aether_flags flags = detail::withRounding(detail::kBlocking, rounding);
    detail::check(aether_view_convert(dst, src, scale, bias, detail::defaultStream(), flags));
}

#ifdef AETHER_HAS_CUDA
// Queued on `stream`. Pageable memory is done with on return.
inline void transfer(const detail::Output& dst, const detail::Described& src, Stream stream,
                     TransferRounding rounding = {})
{
    const aether_flags flags = detail::withRounding(AETHER_ASYNC, rounding);
    detail::check(aether_view_copy(dst, src, detail::toC(stream), flags));
}

inline void transferScaled(const detail::Output& dst, const detail::Described& src, const detail::MaybeDescribed& scale,
                           const detail::MaybeDescribed& bias, Stream stream, TransferRounding rounding = {})
{
    const aether_flags flags = detail::withRounding(AETHER_ASYNC, rounding);
    detail::check(aether_view_convert(dst, src, scale, bias, detail::toC(stream), flags));
}
#endif

} // namespace AETHER_MODE_

namespace eval {
inline namespace AETHER_MODE_ {

// runtimeEval for any views or tensors, with the output first. It refuses an output that is const or read-only.
inline void into(const detail::Output& dst, RuntimeOp op, const detail::Described& a, const detail::Described& b,
                 double scale = 1)
{
    detail::evalInto(dst, op, a, b, scale, detail::defaultStream(), detail::kBlocking);
}

#ifdef AETHER_HAS_CUDA
// Queued on `stream`.
inline void into(const detail::Output& dst, RuntimeOp op, const detail::Described& a, const detail::Described& b,
                 double scale, Stream stream)
{
    detail::evalInto(dst, op, a, b, scale, detail::toC(stream), AETHER_ASYNC);
}
#endif

} // namespace AETHER_MODE_
} // namespace eval
} // namespace aether
