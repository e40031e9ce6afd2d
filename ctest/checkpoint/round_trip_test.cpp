// What is saved comes back, whatever the processes and the devices.
#include "support.h"

#include <cstring>

using namespace test;
using aether::saveCheckpoint;

namespace {

// Of every kind that a batch can hold. h5py_files.py knows these columns too.
const std::vector<aether_field> kSpecimenFields{
    {"x", {AETHER_F64, 1, {3}, 0}, 0, false},
    {"bool", {AETHER_BOOL, 0, {}, 0}, 0, false},
    {"i8", {AETHER_I8, 0, {}, 0}, 0, false},
    {"i16", {AETHER_I16, 0, {}, 0}, 0, false},
    {"i32", {AETHER_I32, 0, {}, 0}, 0, false},
    {"i64", {AETHER_I64, 0, {}, 0}, 0, false},
    {"u8", {AETHER_U8, 0, {}, 0}, 0, false},
    {"u16", {AETHER_U16, 0, {}, 0}, 0, false},
    {"u32", {AETHER_U32, 0, {}, 0}, 0, false},
    {"u64", {AETHER_U64, 0, {}, 0}, 0, false},
    {"f16", {AETHER_F16, 0, {}, 0}, 0, false},
    {"bf16", {AETHER_BF16, 0, {}, 0}, 0, false},
    {"f32", {AETHER_F32, 2, {2, 3}, 0}, 0, false},
    {"complex64", {AETHER_COMPLEX64, 0, {}, 0}, 0, false},
    {"complex128", {AETHER_COMPLEX128, 1, {2}, 0}, 0, false},
    {"f8", {AETHER_F8_E4M3FN, 0, {}, 0}, 0, false},
    {"lanes", {{2, 32, 4}, 0, {}, 0}, 0, false},
    {"i24", {{0, 24, 1}, 0, {}, 0}, 0, false},
    {"opaque", {AETHER_U8, 1, {2}, 5}, 0, false},
    {"rank 7", {AETHER_U8, 7, {1, 2, 1, 1, 2, 1, 1}, 0}, 0, false},
    {"empty", {AETHER_F32, 1, {0}, 0}, 0, false},
    {"скорость.速度", {AETHER_U8, 0, {}, 0}, 0, false},
    {"..", {AETHER_U8, 0, {}, 0}, 0, false},
};
constexpr size_t kSpecimenSamples = 11;

// Some samples of a column, side by side as the file has them.
struct Rows {
    Rows(const aether_view& column, const Ids& samples) : view(column)
    {
        int64_t stride = 1;
        for (int mode = view.rank - 2; mode >= 0; --mode) {
            view.strides[mode] = stride;
            stride *= view.shape[mode];
        }
        view.strides[view.rank - 1] = stride;
        const size_t size = stride * view.dtype.bits * view.dtype.lanes / 8;
        // Every third sample has all bits set, which is a NaN with a payload.
        const int mask = view.dtype.code == AETHER_BOOL.code ? 1 : 255;
        for (const int32_t sample : samples)
            for (size_t byte = 0; byte < size; ++byte)
                bytes.push_back((sample % 3 == 2 ? 255 : 37 * (sample * size + byte) + 5) & mask);
        view.data = bytes.data();
        view.device = AETHER_CPU;
    }

    aether_view view;
    std::vector<uint8_t> bytes;
};

void saveSpecimen(const std::string& path, aether_device device)
{
    const aether::Batch batch(
        get<aether_batch*>(aether_batch_create, kSpecimenFields.data(), kSpecimenFields.size(), device));
    const Ids samples = shareOf(kSpecimenSamples);
    ASSERT_OK(aether_batch_resize(batch.handle(), samples.size(), nullptr, 0));
    for (const aether_field& field : kSpecimenFields) {
        const auto room = get<aether_view>(aether_batch_view, batch.handle(), field.name);
        const Rows rows(room, samples);
        ASSERT_OK(aether_view_copy(&room, &rows.view, nullptr, 0));
    }
    const aether::Item<double, 2, 3> box(0, 0, 0, 1, 2, 3);
    aether::When when;
    when.flags = AETHER_BLOCKING;
    saveCheckpoint(aether::mpi::Group(MPI_COMM_WORLD), path,
                   {{"run/atoms", batch, {{"step", 1L << 40}, {"time", 0.25}, {"box", box}}},
                    {"Header", {{"title", "плавление"}, {"note", ""}, {"counts", std::vector{4, 5}}, {"done", true}}}},
                   when);
}

void expectSpecimen(const std::string& path, aether_device device)
{
    aether::Checkpoint file(aether::mpi::Group(MPI_COMM_WORLD), path);
    const std::vector<aether_field> fields = file.columns("/run/atoms");
    ASSERT_EQ(fields.size(), kSpecimenFields.size());
    const Batch batch(aether_batch_create, fields.data(), fields.size(), device);
    ASSERT_OK(aether_checkpoint_load(file.handle(), "run/atoms", batch, nullptr, 0, nullptr, 0));
    for (size_t k = 0; k < fields.size(); ++k) {
        SCOPED_TRACE(fields[k].name);
        EXPECT_STREQ(fields[k].name, kSpecimenFields[k].name);
        EXPECT_EQ(std::memcmp(&fields[k].item, &kSpecimenFields[k].item, sizeof(aether_item)), 0);
        const aether_view loaded = column(batch, fields[k].name);
        const Rows expected(loaded, shareOf(kSpecimenSamples));
        Rows found(loaded, shareOf(kSpecimenSamples));
        std::ranges::fill(found.bytes, 0);
        ASSERT_OK(aether_view_copy(&found.view, &loaded, nullptr, 0));
        EXPECT_EQ(found.bytes, expected.bytes);
    }
    using Names = std::vector<std::string>;
    EXPECT_EQ(file.groups(), (Names{"Header", "run"}));
    EXPECT_EQ(file.samples("run/atoms"), kSpecimenSamples);
    EXPECT_EQ(file.attributes("run/atoms"), (Names{"box", "step", "time"}));
    EXPECT_EQ(file.attribute<long>("run/atoms", "step"), 1L << 40);
    EXPECT_EQ(file.attribute<float>("run/atoms", "time"), 0.25F);
    EXPECT_EQ((file.attribute<aether::Item<double, 2, 3>>("run/atoms", "box")(1, 2)), 3);
    EXPECT_EQ(file.attribute<std::string>("Header", "title"), "плавление");
    EXPECT_EQ(file.attribute<std::string>("Header", "note"), "");
    EXPECT_EQ(file.attribute<std::vector<double>>("Header", "counts"), (std::vector<double>{4, 5}));
    EXPECT_TRUE(file.attribute<bool>("Header", "done"));
}

} // namespace

TEST(Checkpoint, EveryDtypeAndAttributeComesBackWithItsBits)
{
    for (const aether_device device : {gpu(0), AETHER_PINNED, AETHER_CPU}) {
        saveSpecimen("specimen.h5", device);
        expectSpecimen("specimen.h5", device);
    }
}

// This file is never written again: every later release must open it.
TEST(Checkpoint, AFileOfFormat1Opens) { expectSpecimen(AETHER_SPECIMENS "/format_1.h5", AETHER_CPU); }

TEST(Checkpoint, SeveralBatchesShareAFile)
{
    const aether::mpi::Group group(MPI_COMM_WORLD);
    aether::Batch atoms({aether::column<double, 3>("x")});
    aether::Batch walls({aether::column<float>("x")});
    atoms.resize(3);
    walls.resize(isLast() ? 1 : 0);
    saveCheckpoint(group, "run.h5", {{"atoms", atoms, {{"step", 100}, {"title", "melt"}}}, {"walls", walls}});

    aether::Checkpoint file("run.h5");
    EXPECT_EQ((file.load("atoms").view<double, 3>("x").samples()), 3U * processes);
    EXPECT_EQ(file.load("walls").view<float>("x").samples(), 1U);
    EXPECT_EQ(file.attribute<std::string>("atoms", "title"), "melt");
    EXPECT_TRUE(file.attributes("walls").empty());
}

TEST(Checkpoint, ASectionMayHaveOnlyAttributes)
{
    const aether::Group group(MPI_COMM_WORLD);
    saveCheckpoint(group, "header.h5", {{"Header", {{"time", 0.5}, {"box", {4.0, 4.0, 8.0}}}}});

    const aether::Checkpoint file(group, "header.h5");
    EXPECT_EQ(file.attribute<std::vector<float>>("Header", "box"), (std::vector<float>{4, 4, 8}));
    EXPECT_EQ(file.attribute<double>("Header", "time"), 0.5);
    EXPECT_TRUE(file.columns("Header").empty());
}

TEST(Checkpoint, UnevenPartsAreSavedByRankAndLoadedInEvenShares)
{
    // The last process has several windows, and any between the first and the last have nothing.
    const size_t ofFirst = processes > 1 ? 5 : 0;
    const size_t total = 400'001;
    const Ids own =
        isLast() ? idsFrom(static_cast<int32_t>(ofFirst), total - ofFirst) : idsFrom(0, rank == 0 ? ofFirst : 0);
    ASSERT_OK(saveBatch(world(), "uneven.h5", particles(AETHER_CPU, own)));

    const Batch batch = particles(AETHER_CPU);
    ASSERT_OK(loadBatch(world(), "uneven.h5", batch));
    EXPECT_EQ(idsOf(batch), shareOf(total));
    ASSERT_OK(loadBatch({}, "uneven.h5", batch));
    EXPECT_EQ(idsOf(batch), idsFrom(0, total));
}

TEST(Checkpoint, TheFileDoesNotDependOnTheProcesses)
{
    saveParticles("together.h5", 1000);
    onceForAll([] {
        ASSERT_OK(saveBatch({}, "alone.h5", particles(AETHER_CPU, idsFrom(0, 1000))));
        EXPECT_TRUE(contentsOf("alone.h5") == contentsOf("together.h5"));
    });
}

TEST(Checkpoint, SomeOrAllSharesMayBeEmpty)
{
    for (const size_t total : {0, 1, 2}) {
        saveParticles("few.h5", total);
        const Batch batch = particles(AETHER_CPU, {9, 9, 9});
        ASSERT_OK(loadBatch(world(), "few.h5", batch));
        EXPECT_EQ(idsOf(batch), shareOf(total));
    }
}

TEST(Checkpoint, GhostsAreLeftOutWhereverTheyAre)
{
    const Group group = world();
    for (const aether_device device : {AETHER_CPU, gpu(0)}) {
        for (const bool isSorted : {false, true}) {
            const Batch batch = particles(device, shareOf(60));
            const Halo halo = makeHalo(group, batch, {0, 3, 3}, Ids(3, (rank + 1) % processes));
            if (isSorted) {
                ASSERT_OK(aether_batch_sort_by(batch, "id", nullptr, 0));
            }
            ASSERT_OK(saveBatch(group, "ghosts.h5", batch));
            ASSERT_OK(loadBatch(group, "ghosts.h5", batch));
            EXPECT_EQ(idsOf(batch), shareOf(60));
            EXPECT_EQ(get<size_t>(aether_batch_count_owned, static_cast<aether_batch*>(batch), nullptr, 0),
                      shareOf(60).size());
        }
    }
}

TEST(Checkpoint, AColumnStaysWhereItIsIfTheShareFits)
{
    saveParticles("stay.h5", 20);
    const Batch batch = particles(AETHER_CPU, idsFrom(100, 30));
    const void* const before = column(batch, "id").data;
    ASSERT_OK(loadBatch(world(), "stay.h5", batch));
    EXPECT_EQ(column(batch, "id").data, before);
    EXPECT_EQ(idsOf(batch), shareOf(20));
}

TEST(Checkpoint, ItTakesAWindowOfMemoryBeyondTheBatch)
{
    constexpr size_t kTotal = 1'500'000;
    const Batch batch = particles(AETHER_CPU);
    ASSERT_OK(aether_batch_resize(batch, shareOf(kTotal).size(), nullptr, 0));
    const size_t before = stats(AETHER_CPU).current;
    ASSERT_OK(aether_memory_reset_peak(AETHER_CPU));
    ASSERT_OK(saveBatch(world(), "large.h5", batch));
    ASSERT_OK(aether_batch_resize(batch, 0, nullptr, 0));
    ASSERT_OK(loadBatch(world(), "large.h5", batch));
    EXPECT_LT(stats(AETHER_CPU).peak - before, size_t{7} << 20);
    onceForAll([] { std::filesystem::remove("large.h5"); });
}

TEST(Checkpoint, ALoadTakesSomeColumnsAndCastsThem)
{
    using aether::column;
    saveParticles("cast.h5", 300);
    aether::Checkpoint file(aether::mpi::Group(MPI_COMM_WORLD), "cast.h5");
    aether::Batch batch({column<int64_t>("id"), column<float, 3>("position"), column<double>("force")});
    file.load("atoms", batch, {"position", "id"});
    const Ids ids = shareOf(300);
    ASSERT_EQ(batch.samples(), ids.size());
    for (size_t k = 0; k < ids.size(); ++k) {
        EXPECT_EQ(batch.view<int64_t>("id")(k), ids[k]);
        EXPECT_EQ((batch.view<float, 3>("position")(2, k)), 3.0F * ids[k]);
        EXPECT_EQ(batch.view<double>("force")(k), 0);
    }
    EXPECT_EQ(file.load("atoms").view<int32_t>("id")(0), ids[0]);
}
