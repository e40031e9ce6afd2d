// The files that h5py_files.py has written.
#include "support.h"

using namespace test;

namespace {

class Foreign : public testing::Test {
protected:
    void SetUp() override
    {
        if (!std::filesystem::exists("../foreign")) GTEST_SKIP() << "it needs h5py";
    }
};

constexpr size_t kForeignSamples = 200'000;

} // namespace

TEST_F(Foreign, AnyByteOrderAndStorageLoads)
{
    for (const char* location : {"plain", "big endian", "chunked", "compressed", "one chunk", "other dtypes"}) {
        const Batch batch = particles(AETHER_CPU);
        ASSERT_OK(loadBatch(world(), "../foreign/storage.h5", batch, location));
        EXPECT_TRUE(idsOf(batch) == shareOf(kForeignSamples)) << location;
    }
}

TEST_F(Foreign, AGadgetSnapshotLoadsAmongOtherObjects)
{
    using Names = std::vector<std::string>;
    aether::Checkpoint file(aether::mpi::Group(MPI_COMM_WORLD), "../foreign/gadget.h5");
    EXPECT_EQ(file.groups(), (Names{"Header", "PartType1"}));
    EXPECT_EQ(file.attribute<std::vector<long>>("Header", "NumPart_Total"), (std::vector<long>{0, 10, 0, 0, 0, 0}));
    EXPECT_EQ(file.attribute<double>("Header", "BoxSize"), 100);
    EXPECT_EQ(file.attribute<std::string>("Header", "Code"), "Гаджет");
    EXPECT_EQ(file.attribute<std::string>("Header", "Fixed"), "abc");
    EXPECT_EQ(file.attributes("Header"), (Names{"BoxSize", "Code", "Fixed", "NumPart_Total"}));

    Names columns;
    for (const aether_field& field : file.columns("/PartType1")) columns.emplace_back(field.name);
    EXPECT_EQ(columns, (Names{"Alive", "Coordinates", "Half", "ParticleIDs", "Phase", "Species"}));
    const aether::Batch halo = file.load("/PartType1");
    const Ids ids = shareOf(10);
    ASSERT_EQ(halo.samples(), ids.size());
    const auto half = values(get<aether_view>(aether_batch_view, halo.handle(), "Half"));
    const auto phase = get<aether_view>(aether_batch_view, halo.handle(), "Phase");
    for (size_t k = 0; k < ids.size(); ++k) {
        EXPECT_EQ((halo.view<float, 3>("Coordinates")(1, k)), 2.0F * ids[k]);
        EXPECT_EQ(halo.view<uint64_t>("ParticleIDs")(k), (uint64_t{1} << 63) + ids[k]);
        EXPECT_EQ(halo.view<bool>("Alive")(k), ids[k] % 2 == 1);
        EXPECT_EQ(halo.view<int16_t>("Species")(k), ids[k] % 2 + 1);
        EXPECT_EQ(half[k], ids[k] / 4.0);
        EXPECT_EQ(static_cast<const float*>(phase.data)[2 * k + 1], -ids[k]);
    }
    const aether_field names = aether::column<uint8_t>("Names");
    EXPECT_REFUSED(
        loadBatch(world(), "../foreign/gadget.h5", Batch(aether_batch_create, &names, 1, AETHER_CPU), "PartType1"),
        FILE, "\"Names\" is no column");
}

TEST_F(Foreign, WhatCannotBeLoadedIsRefused)
{
    const std::string bad = "../foreign/bad.h5";
    expectRefusal(bad, AETHER_ERROR_FILE, R"(different lengths: "position" has 10 samples, and "id" has 9)", "lengths");
    expectRefusal(bad, AETHER_ERROR_FILE, R"(no column "weight")", "missing");
    expectRefusal(bad, AETHER_ERROR_FILE, "filter", "unknown filter");
    expectRefusal(bad, AETHER_ERROR_OUT_OF_MEMORY, "bytes of memory", "twice the memory");
    expectRefusal(bad, AETHER_ERROR_OUT_OF_MEMORY, "its 100000000000000000 samples", "huge");
    expectRefusal("../foreign/newer.h5", AETHER_ERROR_FILE, "format version, 2, is newer");
    EXPECT_REFUSED(loadBatch(world(), bad, particles(gpu(0)), "huge"), OUT_OF_MEMORY, bad);
}
