#include "world.h"

// No leak checker runs beside MPI, so the library's own count stands in.
class LeakCheck : public testing::Environment {
    void TearDown() override
    {
        aether_memory_trim();
        for (const aether_device device : {AETHER_CPU, AETHER_PINNED}) EXPECT_EQ(test::stats(device).current, 0U);
    }
};

int main(int argc, char** argv)
{
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &test::rank);
    MPI_Comm_size(MPI_COMM_WORLD, &test::processes);
    testing::InitGoogleTest(&argc, argv);
    testing::AddGlobalTestEnvironment(new LeakCheck);
    const int failed = RUN_ALL_TESTS();

    // These are freed after MPI has ended, with messages that nobody has waited for.
    const test::Group group = test::world();
    const test::Batch batch = test::particles(AETHER_CPU, {1});
    const test::Halo halo = test::makeHalo(group, batch, {0}, {test::rank});
    const char* const name = "id";
    if (aether_halo_start_update(halo, batch, &name, 1, nullptr, 0) != AETHER_OK) return 1;
    MPI_Finalize();
    return failed;
}
