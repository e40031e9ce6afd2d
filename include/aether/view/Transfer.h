// Copies and arithmetic between any typed views, runtime views and tensors.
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

template <class V>
concept Writable = Describable<V> && !requires { requires V::isReadOnly || kIsConst<typename V::element_type>; };

template <class Dst, class Src> void transfer(const Dst& dst, const Src& src, aether_stream stream, aether_flags flags)
{
    const aether_view to = detail::toC(dst), from = detail::toC(src);
    check(aether_view_copy(&to, &from, stream, flags));
}

// A view, or nullptr for one that is left out.
template <class V>
concept OptionalView = Describable<V> || std::is_null_pointer_v<V>;

inline const aether_view* describeIfGiven(std::nullptr_t, aether_view&) { return nullptr; }

template <class V> const aether_view* describeIfGiven(const V& view, aether_view& place)
{
    place = detail::toC(view);
    return &place;
}

template <class Dst, class Src, class Scale, class Bias>
void convert(const Dst& dst, const Src& src, const Scale& scale, const Bias& bias, aether_stream stream,
             aether_flags flags)
{
    const aether_view to = detail::toC(dst), from = detail::toC(src);
    aether_view factor, term;
    check(aether_view_convert(&to, &from, detail::describeIfGiven(scale, factor), detail::describeIfGiven(bias, term),
                              stream, flags));
}

template <class Dst, class A, class B>
void evalInto(const Dst& dst, eval::RuntimeOp op, const A& a, const B& b, double scale, aether_stream stream,
              aether_flags flags)
{
    if (op == eval::RuntimeOp::Assign) return detail::transfer(dst, a, stream, flags);
    const aether_view out = detail::toC(dst), first = detail::toC(a), second = detail::toC(b);
    check(aether_view_eval(&out, static_cast<aether_op>(op), &first, &second, {scale, 0}, stream, flags));
}

} // namespace detail

inline namespace AETHER_MODE_ {

// Copies between any two typed views, runtime views or tensors of one shape: in any layout, on any devices, and with a
// cast if their types differ. Gaps are not written, and overlap gives the result of reading first.
template <detail::Writable Dst, detail::Describable Src>
void transfer(const Dst& dst, const Src& src, TransferRounding rounding = {})
{
    detail::transfer(dst, src, detail::defaultStream(), detail::withRounding(detail::kBlocking, rounding));
}

// Stores src * scale + bias, cast to the type of `dst`, in one pass between any layouts and devices. `scale` and `bias`
// broadcast to the shape, and either may be nullptr. aether_view_convert gives the working type.
template <detail::Writable Dst, detail::Describable Src, detail::OptionalView Scale, detail::OptionalView Bias>
void transferScaled(const Dst& dst, const Src& src, const Scale& scale, const Bias& bias,
                    TransferRounding rounding = {})
{
    detail::convert(dst, src, scale, bias, detail::defaultStream(), detail::withRounding(detail::kBlocking, rounding));
}

#ifdef AETHER_HAS_CUDA
// Queued on `stream`. Pageable memory is done with on return.
template <detail::Writable Dst, detail::Describable Src>
void transfer(const Dst& dst, const Src& src, Stream stream, TransferRounding rounding = {})
{
    detail::transfer(dst, src, detail::toC(stream), detail::withRounding(AETHER_ASYNC, rounding));
}

template <detail::Writable Dst, detail::Describable Src, detail::OptionalView Scale, detail::OptionalView Bias>
void transferScaled(const Dst& dst, const Src& src, const Scale& scale, const Bias& bias, Stream stream,
                    TransferRounding rounding = {})
{
    detail::convert(dst, src, scale, bias, detail::toC(stream), detail::withRounding(AETHER_ASYNC, rounding));
}
#endif

} // namespace AETHER_MODE_

namespace eval {
inline namespace AETHER_MODE_ {

// runtimeEval for any views or tensors, with the output first. It refuses an output that is const or read-only.
template <detail::Writable Dst, detail::Describable A, detail::Describable B>
void into(const Dst& dst, RuntimeOp op, const A& a, const B& b, double scale = 1)
{
    detail::evalInto(dst, op, a, b, scale, detail::defaultStream(), detail::kBlocking);
}

#ifdef AETHER_HAS_CUDA
// Queued on `stream`.
template <detail::Writable Dst, detail::Describable A, detail::Describable B>
void into(const Dst& dst, RuntimeOp op, const A& a, const B& b, double scale, Stream stream)
{
    detail::evalInto(dst, op, a, b, scale, detail::toC(stream), AETHER_ASYNC);
}
#endif

} // namespace AETHER_MODE_
} // namespace eval
} // namespace aether
