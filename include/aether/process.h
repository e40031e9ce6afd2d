// The library's threads, and the hook for profilers.
#pragma once

#include "aether/detail/Handle.h"

namespace aether {

// The threads that a large job uses, the caller's included.
inline size_t threadCount() { return aether_thread_count(); }
// For the jobs that start from now on. 0 brings the default back.
inline void setThreadCount(size_t count) { detail::check(aether_set_thread_count(count)); }

// It is called on the thread that called the library, and spans nest.
class Tracer {
public:
    using Span = aether_span;

    virtual ~Tracer() = default;
    virtual void begin(const Span& span) noexcept = 0;
    virtual void end(const Span& span) noexcept = 0;
};

// Sets the process's tracer, or with null removes it.
inline void setTracer(std::shared_ptr<Tracer> tracer)
{
    using Share = std::shared_ptr<Tracer>;
    if (!tracer) return aether_set_tracer(nullptr);
    aether_tracer functions{};
    functions.begin = [](void* share, const aether_span* span) { (*static_cast<Share*>(share))->begin(*span); };
    functions.end = [](void* share, const aether_span* span) { (*static_cast<Share*>(share))->end(*span); };
    functions.deleter = [](void* share) { delete static_cast<Share*>(share); };
    functions.context = new Share(std::move(tracer));
    aether_set_tracer(&functions);
}

} // namespace aether
