// Ways of moving a whole chunk: the built-in one, and the concept that a user's own meets.
#pragma once

#include "aether/chunk/Copy.h"
#include "aether/residency/PeerAccess.h"

#include <concepts>
#include <exception>

namespace aether {
inline namespace AETHER_MODE_ {

template <class T>
concept transport = requires(T& t, Chunk& dst, const Chunk& src) {
    {
        t.copy(dst, src)
    } -> std::same_as<void>;
#ifdef AETHER_HAS_CUDA
    {
        t.copyAsync(dst, src, Stream{})
    } -> std::same_as<void>;
#endif
};

#ifdef AETHER_HAS_CUDA
// Pinned memory that grows on demand, for a user's own transport.
class BounceBuffer {
public:
    // Growing drops the contents.
    void ensure(size_t bytes)
    {
        if (bytes > capacity()) chunk_ = Chunk::allocate(kDLCUDAHost, bytes);
    }
    Chunk& chunk() { return chunk_; }
    size_t capacity() const { return chunk_.size(); }

private:
    Chunk chunk_;
};
#endif

// Like copy and copyAsync, but by the route between the devices.
class StreamTransport {
public:
    StreamTransport() = default;
    explicit StreamTransport(bool forceStaging) : forceStaging_(forceStaging) {}

    Route route(const Device& a, const Device& b) const { return peerRoute(a, b, forceStaging_); }
    bool forceStaging() const { return forceStaging_; }

    void copy(Chunk& dst, const Chunk& src)
    {
        const aether_flags flags = detail::blockingFor(dst.device(), src.device());
        detail::check(aether_transport_copy(handle(), dst.handle(), src.handle(), detail::defaultStream(), flags));
    }

    // After the work on `stream`, and the only one of these that takes a CPU and CUDA pair. CPU memory is done with on
    // return.
    // NOLINTNEXTLINE(readability-convert-member-functions-to-static)
    void copyOrdered(Chunk& dst, const Chunk& src, Stream stream)
    {
        if (!backend_enabled<kDLCUDA>) return aether::copy(dst, src);
        detail::check(aether_compat_copy_ordered(dst.handle(), src.handle(), detail::toC(stream), AETHER_ASYNC));
    }

#ifdef AETHER_HAS_CUDA
    void copyAsync(Chunk& dst, const Chunk& src, Stream stream)
    {
        detail::check(aether_transport_copy(handle(), dst.handle(), src.handle(), detail::toC(stream), AETHER_ASYNC));
    }

    // The event after the latest copyAsync, or null. It stays valid for the transport's life; after 64 more copies it
    // marks a later one.
    cudaEvent_t lastEvent() const
    {
        return handle_ ? static_cast<cudaEvent_t>(detail::get<aether_event>(aether_transport_last_event, handle_.get()))
                       : nullptr;
    }

    void wait(cudaEvent_t event) const // NOLINT(readability-convert-member-functions-to-static)
    {
        if (event != nullptr) detail::check(aether_event_synchronize(event));
    }

    // Waits for every copyAsync so far.
    void fence() const
    {
        if (handle_) detail::check(aether_transport_fence(handle_.get()));
    }

    // For the C API. It stays this transport's.
    aether_transport* handle()
    {
        if (!handle_) handle_.reset(detail::get<aether_transport*>(aether_transport_create, forceStaging_));
        return handle_.get();
    }

private:
    detail::Handle<aether_transport, aether_transport_free> handle_;
#else
    // Null is the C API's built-in transport, which has no state without a GPU.
    static aether_transport* handle() { return nullptr; }

private:
#endif
    bool forceStaging_ = false;
};

} // namespace AETHER_MODE_

namespace detail {

// Lends a user's transport to the library for one call. An exception waits here while the library cleans up, so that
// it never unwinds through Rust.
template <class Transport> class LentTransport {
public:
    template <class Call> static void during(Transport& transport, const Call& call)
    {
        LentTransport lent(transport);
        const Handle<aether_transport, aether_transport_free> handle(
            get<aether_transport*>(aether_transport_create_custom, &copy, nullptr, &lent));
        const aether_status status = call(handle.get());
        if (lent.thrown_) std::rethrow_exception(lent.thrown_);
        check(status);
    }

private:
    explicit LentTransport(Transport& transport) : transport_(transport) {}

    static aether_status copy(void* context, aether_chunk* dst, const aether_chunk* src,
                              [[maybe_unused]] aether_stream stream, [[maybe_unused]] aether_flags flags) noexcept
    {
        auto& self = *static_cast<LentTransport*>(context);
        try {
            Chunk to(get<aether_chunk*>(aether_chunk_retain, dst));
            const Chunk from(get<aether_chunk*>(aether_chunk_retain, src));
#ifdef AETHER_HAS_CUDA
            if ((flags & AETHER_ASYNC) != 0)
                self.transport_.copyAsync(to, from, static_cast<Stream>(stream));
            else
#endif
                self.transport_.copy(to, from);
            // A transport may also have put a chunk of its own in the destination's place.
            if (to.handle() != dst) check(aether_chunk_copy(dst, to.handle(), stream, flags & ~uint32_t{AETHER_ASYNC}));
            return AETHER_OK;
        } catch (...) {
            self.thrown_ = std::current_exception();
            return AETHER_ERROR_TRANSPORT;
        }
    }

    Transport& transport_;
    std::exception_ptr thrown_;
};

// Runs `call`, which takes a C transport and returns a status. Only exactly the built-in type is passed as such.
template <class Transport, class Call> void withTransport(Transport& transport, const Call& call)
{
    if constexpr (kSame<Transport, StreamTransport>)
        check(call(transport.handle()));
    else
        LentTransport<Transport>::during(transport, call);
}

} // namespace detail
} // namespace aether
