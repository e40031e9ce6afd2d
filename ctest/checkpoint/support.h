// What the tests of checkpoints share. They run on any number of processes, in a folder of their own.
#pragma once

#include "mpi/world.h"

#include <aether/checkpoint.h>

#include <fstream>
#include <sstream>

namespace test {

inline aether_status saveBatch(const Group& group, const std::string& path, const Batch& batch)
{
    const aether_section section{"atoms", batch, nullptr, 0};
    return aether_hdf5_save(group, path.c_str(), &section, 1, nullptr, 0);
}

inline aether_status loadBatch(const Group& group, const std::string& path, const Batch& batch,
                               const char* location = "atoms")
{
    aether_checkpoint* file = nullptr;
    aether_status status = aether_hdf5_open(group, path.c_str(), &file);
    if (status == AETHER_OK) status = aether_checkpoint_load(file, location, batch, nullptr, 0, nullptr, 0);
    aether_checkpoint_free(file);
    return status;
}

// The ids of this process's even share of so many.
inline Ids shareOf(size_t total)
{
    const size_t first = total * rank / processes;
    return idsFrom(static_cast<int32_t>(first), total * (rank + 1) / processes - first);
}

// A file whose particles have the ids from 0.
inline void saveParticles(const std::string& path, size_t total)
{
    ASSERT_OK(saveBatch(world(), path, particles(AETHER_CPU, shareOf(total))));
}

inline std::string contentsOf(const std::string& path)
{
    std::ostringstream bytes;
    bytes << std::ifstream(path, std::ios::binary).rdbuf();
    return bytes.str();
}

// The first process does it while the others wait.
template <class Action> void onceForAll(const Action& action)
{
    MPI_Barrier(MPI_COMM_WORLD);
    if (rank == 0) action();
    MPI_Barrier(MPI_COMM_WORLD);
}

inline void writeFile(const std::string& path, const std::string& bytes)
{
    onceForAll([&] { std::ofstream(path, std::ios::binary) << bytes; });
}

// The load must fail on every process with a message that has the file and the cause, print nothing, and leave the
// batch as it was.
inline void expectRefusal(const std::string& path, aether_status wanted, const std::string& cause,
                          const char* location = "atoms")
{
    const Batch batch = particles(AETHER_CPU, {7, 8});
    const void* const before = column(batch, "id").data;
    testing::internal::CaptureStderr();
    const aether_status status = loadBatch(world(), path, batch, location);
    EXPECT_EQ(testing::internal::GetCapturedStderr(), "");
    EXPECT_TRUE(refused(status, wanted, cause)) << path;
    EXPECT_TRUE(refused(status, wanted, "file \"" + path + '"'));
    EXPECT_EQ(idsOf(batch), (Ids{7, 8}));
    EXPECT_EQ(column(batch, "id").data, before);
}

} // namespace test
