// Whether a call blocks, and on which stream it is ordered. Users know this class as aether::When.
#pragma once

#include "aether/detail/Handle.h"

namespace aether::detail {
inline namespace AETHER_MODE_ {

// The last argument of a call: nothing to block, or a stream to be queued on.
struct When {
    When() = default;
#ifdef AETHER_HAS_CUDA
    When(Stream queuedOn) : stream(detail::toC(queuedOn)), flags(kAsync) {}
#endif
    // Blocks, after the work on a stream.
    static When after(Stream earlier)
    {
        When when;
        when.stream = detail::toC(earlier);
        return when;
    }

    aether_stream stream = defaultStream();
    aether_flags flags = kBlocking;
};

// A call on the same stream that blocks.
inline When blocking(When when)
{
    when.flags = kBlocking;
    return when;
}

} // namespace AETHER_MODE_
} // namespace aether::detail
