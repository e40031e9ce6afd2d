// Stands in for a CUDA-aware MPI on the simulated driver. Like a real one, it needs a current context and knows nothing
// of streams; unlike one, it says so.
#pragma once

#include "world.h"

namespace test {

inline long devicePointersPassed = 0;
inline long messagesSent = 0;

// A message's bytes on the host, in place of GPU memory.
class Bounce {
public:
    Bounce(const void* data, size_t bytes) : data_(const_cast<void*>(data)), onGpu_(sim("simDeviceOf", data) >= 0)
    {
        if (!onGpu_) return;
        ++devicePointersPassed;
        EXPECT_EQ(sim("simPending"), 0) << "MPI is entered while work is queued";
        int poolAttribute = 17;
        void* pool = nullptr;
        void* answer = static_cast<void*>(&pool);
        driver("cuPointerGetAttributes", 1U, &poolAttribute, &answer, data);
        EXPECT_EQ(pool, nullptr) << "MPI cannot export stream-ordered memory to another process";
        host_.resize(bytes);
        copy(host_.data(), data_);
    }

    void* data() { return onGpu_ ? host_.data() : data_; }

    void writeBack() const
    {
        if (onGpu_) copy(data_, host_.data());
    }

private:
    void copy(void* to, const void* from) const
    {
        int current = -1;
        EXPECT_EQ(driver("cuCtxGetDevice", &current), 0) << "MPI is entered with no context";
        EXPECT_EQ(current, sim("simDeviceOf", data_));
        driver("cuMemcpyAsync", to, from, host_.size(), nullptr);
        driver("cuStreamSynchronize", nullptr);
    }

    void* data_;
    bool onGpu_;
    std::vector<char> host_;
};

// The table's requests are pointers to these.
struct BouncedRequest {
    Bounce bounce;
    bool receives;
    MPI_Request request = MPI_REQUEST_NULL;

    void* mpiTicket() { return static_cast<void*>(&request); }

    static BouncedRequest& start(void* ticket, const void* data, size_t bytes, bool receives)
    {
        return *(*static_cast<BouncedRequest**>(ticket) = new BouncedRequest{{data, bytes}, receives});
    }
};

inline Group cudaAwareWorld()
{
    aether_mpi_context_ context{};
    MPI_Comm_dup(MPI_COMM_WORLD, &context.comm);
    aether_communicator table{};
    table.context = context.pointer;
    table.rank = rank;
    table.size = processes;
    table.flags = AETHER_MPI_CUDA_AWARE;
    table.largest_message = AETHER_MPI_LARGEST_MESSAGE_;
    table.send = [](void* comm, int32_t to, int32_t tag, const void* data, size_t bytes, bool confirmed, void* ticket) {
        ++messagesSent;
        BouncedRequest& started = BouncedRequest::start(ticket, data, bytes, false);
        return aether_mpi_send_(comm, to, tag, started.bounce.data(), bytes, confirmed, started.mpiTicket());
    };
    table.receive = [](void* comm, int32_t from, int32_t tag, void* data, size_t bytes, void* ticket) {
        BouncedRequest& started = BouncedRequest::start(ticket, data, bytes, true);
        return aether_mpi_receive_(comm, from, tag, started.bounce.data(), bytes, started.mpiTicket());
    };
    table.barrier = [](void* comm, void* ticket) {
        return aether_mpi_barrier_(comm, BouncedRequest::start(ticket, nullptr, 0, false).mpiTicket());
    };
    table.complete = [](void* comm, void* ticket, bool wait, int64_t* bytes) {
        BouncedRequest* const started = *static_cast<BouncedRequest**>(ticket);
        const char* const cause = aether_mpi_complete_(comm, started->mpiTicket(), wait, bytes);
        if (*bytes < 0) return cause;
        if (started->receives) started->bounce.writeBack();
        delete started;
        return cause;
    };
    table.broadcast = [](void* comm, int32_t root, void* data, size_t bytes) {
        Bounce bounce(data, bytes);
        const char* const cause = aether_mpi_broadcast_(comm, root, bounce.data(), bytes);
        auto* const first = static_cast<volatile char*>(bounce.data());
        *first = static_cast<char>(*first);
        bounce.writeBack();
        return cause;
    };
    table.probe = aether_mpi_probe_;
    table.maximum = aether_mpi_maximum_;
    table.running_sum = aether_mpi_running_sum_;
    table.deleter = aether_mpi_release_;
    return Group(aether_group_create, &table);
}

// Calls `body(group, device)` for each way that a batch's data can reach MPI. In the last, the processes differ.
template <class Body> void inEveryPlace(const Body& body)
{
    const std::vector<aether_device> devices{AETHER_CPU, AETHER_PINNED, gpu(rank)};
    for (const aether_device device : devices) body(world(), device);
    body(cudaAwareWorld(), gpu(rank));
    body(cudaAwareWorld(), devices[rank % 3]);
}

} // namespace test
