// Bad files and bad arguments give every process one error, and lose nothing.
#include "support.h"

#include <fcntl.h>
#include <sys/file.h>

using namespace test;
namespace fs = std::filesystem;

namespace {

aether_status loadColumn(const std::string& path, const aether_field& field)
{
    return loadBatch(world(), path, Batch(aether_batch_create, &field, 1, AETHER_CPU));
}

// All that a file gives, or nothing if it is refused.
std::optional<std::pair<Ids, std::string>> readAlone(const std::string& path)
{
    try {
        aether::Checkpoint file(path);
        const Batch batch = particles(AETHER_CPU);
        aether::detail::check(aether_checkpoint_load(file.handle(), "atoms", batch, nullptr, 0, nullptr, 0));
        const std::string step = std::to_string(file.attribute<int>("atoms", "step"));
        return std::pair(idsOf(batch), file.attribute<std::string>("atoms", "title") + step);
    } catch (const aether::Error& error) {
        EXPECT_NE(std::string(error.what()).find(path), std::string::npos) << error.what();
        return {};
    }
}

} // namespace

TEST(Refusal, WhatIsNoHdf5File)
{
    writeFile("text.h5", std::string(5000, 'x'));
    writeFile("empty.h5", "");
    expectRefusal("text.h5", AETHER_ERROR_FILE, "not an HDF5 file");
    expectRefusal("empty.h5", AETHER_ERROR_FILE, "not an HDF5 file");
    expectRefusal("missing.h5", AETHER_ERROR_FILE, "No such file");
    expectRefusal(".", AETHER_ERROR_FILE, "not a regular file");
}

TEST(Refusal, AFileThatAnotherProgramIsWriting)
{
    saveParticles("locked.h5", 10);
    const int descriptor = ::open("locked.h5", O_RDONLY);
    onceForAll([&] { EXPECT_EQ(flock(descriptor, LOCK_EX), 0); });
    expectRefusal("locked.h5", AETHER_ERROR_FILE, "another program has it open for writing");
    close(descriptor);
}

TEST(Refusal, ATruncatedFile)
{
    saveParticles("whole.h5", 1000);
    const std::string whole = contentsOf("whole.h5");
    for (const size_t length : {size_t{100}, whole.size() / 2, whole.size() - 1}) {
        writeFile("short.h5", whole.substr(0, length));
        expectRefusal("short.h5", AETHER_ERROR_FILE, "truncated");
    }
}

TEST(Refusal, AFlippedByteInAnyProcessesShare)
{
    saveParticles("sound.h5", 1000);
    const std::string sound = contentsOf("sound.h5");
    for (const int32_t id : {1, 500, 999}) {
        const Particle particle = Particle::of(id);
        std::string damaged = sound;
        damaged.at(
            sound.find(std::string(reinterpret_cast<const char*>(particle.position), sizeof particle.position))) ^= 1;
        writeFile("damaged.h5", damaged);
        expectRefusal("damaged.h5", AETHER_ERROR_FILE, "column \"position\" is damaged");
    }
}

TEST(Refusal, NoFlippedByteAnywhereChangesWhatIsRead)
{
    if (processes > 1) GTEST_SKIP() << "one process tries them all";
    const aether::Batch batch(get<aether_batch*>(
        aether_batch_copy, static_cast<aether_batch*>(particles(AETHER_CPU, {1, 2, 3})), AETHER_CPU, nullptr, 0));
    aether::saveCheckpoint("flipped.h5", {{"atoms", batch, {{"step", 7}, {"title", "melt"}}}});
    const std::string sound = contentsOf("flipped.h5");
    const std::pair<Ids, std::string> expected({1, 2, 3}, "melt7");
    ASSERT_EQ(readAlone("flipped.h5"), expected);
    for (size_t place = 0; place < sound.size(); ++place) {
        std::string damaged = sound;
        damaged[place] ^= 0x10;
        fs::remove("flipped.h5");
        writeFile("flipped.h5", damaged);
        ASSERT_EQ(readAlone("flipped.h5").value_or(expected), expected) << "byte " << place;
    }
}

TEST(Refusal, WhatTheFileLacks)
{
    saveParticles("plain.h5", 300);
    expectRefusal("plain.h5", AETHER_ERROR_FILE, R"(no group "walls" in "/", only ["atoms"])", "walls");
    expectRefusal("plain.h5", AETHER_ERROR_FILE, R"(no group "id" in "/atoms")", "atoms/id");
    EXPECT_REFUSED(loadColumn("plain.h5", aether::column<double>("mass")), FILE,
                   R"(no column "mass", only ["position")");
    EXPECT_REFUSED(loadColumn("plain.h5", aether::column<double, 2>("position")), FILE,
                   "the shape (3,) there, and (2,)");

    aether::Checkpoint file("plain.h5");
    double time = 1;
    EXPECT_REFUSED(aether_checkpoint_read_numbers(file.handle(), "atoms", "time", AETHER_F64, 1, &time), FILE,
                   "no attribute \"time\"");
    const char* const unknown = "mass";
    EXPECT_REFUSED(aether_checkpoint_load(file.handle(), "atoms", particles(AETHER_CPU), &unknown, 1, nullptr, 0),
                   INVALID_ARGUMENT, "the batch has no column \"mass\"");
}

TEST(Refusal, ANewBatchThatOneProcessCannotMake)
{
    saveParticles("plain.h5", 30);
    const aether::Checkpoint file(aether::Group(MPI_COMM_WORLD), "plain.h5");
    const auto loadOnLast = [&](const char* location) {
        aether_batch* made = nullptr;
        return aether_checkpoint_load_new(file.handle(), isLast() ? location : "atoms", nullptr, 0, AETHER_CPU, nullptr,
                                          0, &made);
    };
    EXPECT_REFUSED(loadOnLast("walls"), FILE, "no group \"walls\"");
    EXPECT_REFUSED(loadOnLast("/"), FILE, R"(file "plain.h5": group "/": it has no columns)");

    const aether::Batch some = file.load("atoms", {"kind", "id"});
    EXPECT_EQ(get<aether_batch_info>(aether_batch_get_info, some.handle()).columns, 2U);
    EXPECT_EQ(some.view<int32_t>("id")(0), shareOf(30).front());
}

TEST(Refusal, ACastThatWouldChangeAnInteger)
{
    saveParticles("wide.h5", 257);
    EXPECT_REFUSED(loadColumn("wide.h5", aether::column<uint8_t>("id")), OVERFLOW, "its value 256 does not fit uint8");
    EXPECT_OK(loadColumn("wide.h5", aether::column<uint16_t>("id")));

    aether::saveCheckpoint(aether::mpi::Group(MPI_COMM_WORLD), "wide.h5", {{"/", {{"step", -1}, {"title", "melt"}}}});
    aether::Checkpoint file("wide.h5");
    uint64_t steps[2];
    const char* text = nullptr;
    EXPECT_REFUSED(aether_checkpoint_read_numbers(file.handle(), "/", "step", AETHER_U64, 1, steps), OVERFLOW, "-1");
    EXPECT_REFUSED(aether_checkpoint_read_numbers(file.handle(), "/", "step", AETHER_I64, 2, steps), INVALID_ARGUMENT,
                   "1 numbers, not 2");
    EXPECT_REFUSED(aether_checkpoint_read_numbers(file.handle(), "/", "title", AETHER_I64, 1, steps), INVALID_ARGUMENT,
                   "it is text");
    EXPECT_REFUSED(aether_checkpoint_read_text(file.handle(), "/", "step", &text), INVALID_ARGUMENT, "it is numbers");
}

TEST(Refusal, ABadSaveLeavesTheOldFileAndNoOther)
{
    onceForAll([] { fs::create_directories("kept"); });
    saveParticles("kept/old.h5", 10);
    const std::string before = contentsOf("kept/old.h5");
    const Group group = world();
    const Batch batch = particles(AETHER_CPU, {1});
    const auto save = [&](const std::vector<aether_section>& sections) {
        return aether_hdf5_save(group, "kept/old.h5", sections.data(), sections.size(), nullptr, 0);
    };
    for (const char* name : {"a/b", "/", "."}) {
        const aether_field field = aether::column<float>(name);
        EXPECT_REFUSED(saveBatch(group, "kept/old.h5", Batch(aether_batch_create, &field, 1, AETHER_CPU)),
                       INVALID_ARGUMENT, "a slash or is one dot");
    }
    const aether_attribute reserved{"aether_format", "2", {}, nullptr};
    EXPECT_REFUSED(save({{"/", nullptr, &reserved, 1}}), INVALID_ARGUMENT, "reserved");
    EXPECT_REFUSED(save({{"a", batch, nullptr, 0}, {"/a/", batch, nullptr, 0}}), INVALID_ARGUMENT, "comes twice");
    EXPECT_REFUSED(save({{"a", batch, nullptr, 0}, {"a/id", batch, nullptr, 0}}), FILE, "dataset \"/a/id\"");
    EXPECT_REFUSED(save({{isLast() ? nullptr : "a", batch, nullptr, 0}}), INVALID_ARGUMENT, lastPlace());
    if (processes > 1) {
        EXPECT_REFUSED(save({{isLast() ? "b" : "a", batch, nullptr, 0}}), INVALID_ARGUMENT,
                       "disagree on the path, the sections");
        EXPECT_REFUSED(loadBatch(group, isLast() ? "none.h5" : "kept/old.h5", batch), INVALID_ARGUMENT,
                       "disagree on the path");
    }
    EXPECT_REFUSED(saveBatch(group, "nowhere/new.h5", batch), FILE, "file \"nowhere/new.h5\": No such file");
    EXPECT_REFUSED(saveBatch(group, "kept", batch), FILE, "not a regular file");

    EXPECT_TRUE(contentsOf("kept/old.h5") == before);
    EXPECT_EQ(std::distance(fs::directory_iterator("kept"), {}), 1);
}

TEST(Replacement, KeepsALinkAndThePermissions)
{
    constexpr fs::perms kGroupReads = fs::perms::owner_read | fs::perms::owner_write | fs::perms::group_read;
    saveParticles("private.h5", 1);
    onceForAll([&] {
        fs::permissions("private.h5", kGroupReads);
        fs::remove("link.h5");
        fs::create_symlink("private.h5", "link.h5");
    });
    saveParticles("link.h5", 2);
    EXPECT_TRUE(fs::is_symlink("link.h5"));
    EXPECT_EQ(fs::status("private.h5").permissions(), kGroupReads);
    EXPECT_EQ(aether::Checkpoint("private.h5").samples("atoms"), 2U);
}

TEST(Replacement, AnOpenFileKeepsItsSamples)
{
    saveParticles("open.h5", 5);
    aether::Checkpoint file("open.h5");
    saveParticles("open.h5", 9);
    EXPECT_EQ(file.load("atoms").samples(), 5U);
}

TEST(Replacement, TheProgramKeepsItsOwnHandlerOfErrors)
{
    H5E_auto2_t before = nullptr;
    H5E_auto2_t after = nullptr;
    H5Eget_auto2(H5E_DEFAULT, &before, nullptr);
    saveParticles("handler.h5", 1);
    expectRefusal("handler.h5", AETHER_ERROR_FILE, "no group", "walls");
    H5Eget_auto2(H5E_DEFAULT, &after, nullptr);
    EXPECT_NE(before, nullptr);
    EXPECT_EQ(after, before);
    EXPECT_EQ(H5Fget_obj_count(H5F_OBJ_ALL, H5F_OBJ_FILE | H5F_OBJ_DATASET | H5F_OBJ_GROUP | H5F_OBJ_ATTR), 0);
}
