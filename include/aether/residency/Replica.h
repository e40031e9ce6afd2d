// The same bytes on several devices.
#pragma once

#include "aether/layout/Layout.h"
#include "aether/residency/Transport.h"

#include <vector>

namespace aether {
inline namespace AETHER_MODE_ {

// One uninitialised chunk for each entry of a list of devices. A broadcast that meets a bad replica has written those
// before it.
class ReplicaSet {
public:
    ReplicaSet() = default;
    ReplicaSet(ReplicaSet&&) = default;
    ReplicaSet& operator=(ReplicaSet&& other) noexcept
    {
        if (this != &other) chunks_ = std::move(other.chunks_);
        return *this;
    }

    ReplicaSet(const std::vector<Device>& devices, size_t bytes, size_t alignment = AETHER_DEFAULT_ALIGNMENT)
        : chunks_(devices.size())
    {
        for (size_t i = 0; i < size(); ++i) chunks_[i] = Chunk::allocate(devices[i], bytes, alignment);
    }

    size_t size() const { return chunks_.size(); }

    // It may be moved from, or assigned to.
    Chunk& chunk(size_t i) { return chunks_[checked(i)]; }
    const Chunk& chunk(size_t i) const { return chunks_[checked(i)]; }

    void broadcast(const Chunk& src)
    {
        aether_flags flags = AETHER_HOST_ONLY;
        for (const Chunk& replica : chunks_) flags &= detail::blockingFor(replica.device(), src.device());
        send(src, detail::defaultStream(), flags);
    }

#ifdef AETHER_HAS_CUDA
    void broadcast(const Chunk& src, Stream stream) { send(src, detail::toC(stream), AETHER_ASYNC); }
#endif

private:
    size_t checked(size_t i) const
    {
        if (i >= size())
            err::fail("ReplicaSet::chunk", "n/a", 0,
                      "replica " + std::to_string(i) + " >= size()=" + std::to_string(size()));
        return i;
    }

    void send(const Chunk& src, aether_stream stream, aether_flags flags)
    {
        std::vector<aether_chunk*> handles(size());
        for (size_t i = 0; i < size(); ++i) handles[i] = chunks_[i].handle();
        detail::check(aether_chunk_broadcast(handles.data(), size(), src.handle(), stream, flags));
    }

    std::vector<Chunk> chunks_;
};

// Like ReplicaSet, for `count` elements, with one call of the transport for each replica.
template <class T, aether::transport Transport = StreamTransport> class Replica {
public:
    Replica() = default;
    Replica(const std::vector<Device>& devices, size_t count, size_t alignment = AETHER_DEFAULT_ALIGNMENT)
        : set_(devices, detail::saturatingMultiplyAdd(count, sizeof(T), 0), alignment)
    {
    }

    size_t size() const { return set_.size(); }
    Chunk& chunk(size_t i) { return set_.chunk(i); }
    const Chunk& chunk(size_t i) const { return set_.chunk(i); }
    Transport& transport() { return transport_; }
    const Transport& transport() const { return transport_; }

    void broadcast(const Chunk& src)
    {
        for (size_t i = 0; i < size(); ++i) transport_.copy(chunk(i), src);
    }

#ifdef AETHER_HAS_CUDA
    void broadcast(const Chunk& src, Stream stream)
    {
        for (size_t i = 0; i < size(); ++i) transport_.copyAsync(chunk(i), src, stream);
    }
#endif

private:
    ReplicaSet set_;
    Transport transport_{};
};

} // namespace AETHER_MODE_
} // namespace aether
