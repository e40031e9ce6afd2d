// Messages that an int cannot count, on two processes.
#include "world.h"

using namespace test;

TEST(Mpi, BlocksAboveTwoGiB)
{
    // An int counts 2^29 doubles, but not 2^32 bytes.
    for (const aether_dtype dtype : {AETHER_F64, AETHER_U8}) {
        const int64_t bytes = (int64_t{1} << 32) + 4096, samples = bytes / (dtype.bits / 8);
        const aether_item item = vectors(1, dtype);
        const Distributed array(aether_mpi_partition_create, MPI_COMM_WORLD, &item, samples, 4, AETHER_CPU, 0);
        const Chunk memory = allocate(AETHER_CPU, rank == 0 ? bytes : 0);
        auto* const words = static_cast<uint64_t*>(info(memory).data);
        const aether_view whole = rank == 0 ? view(memory, dtype, {1, samples}) : aether_view{};
        if (rank == 0) std::iota(words, words + bytes / 8, 0);
        ASSERT_OK(aether_mpi_partition_scatter(array, &whole, 0, nullptr));
        ASSERT_OK(aether_mpi_partition_exchange(array, 0, 1, nullptr));
        ASSERT_OK(aether_mpi_partition_gather(array, &whole, 0, nullptr));
        int64_t wrong = 0;
        for (int64_t k = 0; rank == 0 && k < bytes / 8; ++k)
            wrong += words[k] != static_cast<uint64_t>((k + bytes / 16) % (bytes / 8)) ? 1 : 0;
        EXPECT_EQ(wrong, 0);
        aether_memory_trim();
    }
}

TEST(Mpi, AMigrationAndAHaloAboveTwoGiB)
{
    // Rank 0 has wide samples, whose every word follows from its place. They go to rank 1, and their ghosts come back.
    constexpr size_t kWords = 512;
    constexpr int32_t kSamples = 540'000;
    const aether_field wide{"wide", vectors(kWords, AETHER_U64), 0, false};
    const Batch batch(aether_batch_create, &wide, 1, AETHER_CPU);
    const auto eachWord = [&](const auto& visit) {
        const aether_view words = column(batch, "wide");
        for (int64_t word = 0; word < words.shape[0]; ++word)
            for (int64_t sample = 0; sample < words.shape[1]; ++sample)
                visit(static_cast<uint64_t*>(words.data)[word * words.strides[0] + sample], word * kSamples + sample);
    };
    const auto wrongWords = [&] {
        int64_t wrong = 0;
        eachWord([&](uint64_t value, uint64_t wanted) { wrong += value != wanted ? 1 : 0; });
        return wrong;
    };
    ASSERT_OK(aether_batch_resize(batch, rank == 0 ? kSamples : 0, nullptr, 0));
    eachWord([](uint64_t& value, uint64_t wanted) { value = wanted; });

    const Group group = world();
    ASSERT_OK(migrate(group, batch, Ids(info(batch).samples, 1)));
    EXPECT_EQ(info(batch).samples, rank == 1 ? kSamples : 0);
    EXPECT_EQ(wrongWords(), 0);

    const Halo halo = makeHalo(group, batch, idsFrom(0, info(batch).samples), Ids(info(batch).samples, 0));
    if (rank == 0) eachWord([](uint64_t& value, uint64_t) { value = 0; });
    const char* const name = "wide";
    ASSERT_OK(aether_halo_start_update(halo, batch, &name, 1, nullptr, 0));
    ASSERT_OK(aether_halo_finish(halo, batch, nullptr, 0));
    EXPECT_EQ(info(batch).samples, kSamples);
    EXPECT_EQ(wrongWords(), 0);
}
