// The C++ face of batches, and of the calls on views that go with them.
#include "support.h"

#include <aether/batch.h>

using namespace aether;

namespace {

struct Atom {
    Vec3d position;
    std::array<float, 3> velocity;
    int16_t stress[2][2];
    int32_t id;
};

struct [[gnu::packed]] Row {
    char tag;
    uint16_t value;
};

template <class T> auto listView(std::vector<T>& values)
{
    return make_view<T, dyn>(values.data(), cpu, values.size());
}

} // namespace

TEST(CppBatch, HasALayoutFromMembersAndColumnsThatWorkInExpressions)
{
    const RecordLayout<Atom> layout{
        {"x", &Atom::position}, {"v", &Atom::velocity}, {"stress", &Atom::stress}, {"id", &Atom::id}};
    std::vector<Atom> atoms{{{1, 2, 3}, {2, 0, 0}, {{1, 2}, {3, 4}}, 9}, {{4, 5, 6}, {0, 0, 4}, {}, 7}};
    Batch batch(layout, cpu, {column<double, 3>("force")});
    batch.append(layout, atoms);
    batch.sortBy("id");
    auto x = batch.view<double, 3>("x");
    const auto v = std::as_const(batch).view<float, 3>("v");
    for (size_t k = 0; k < batch.samples(); ++k) x[at(k)] = x + 0.5 * v.cast<double>();
    EXPECT_EQ((batch.view<int16_t, 2, 2>("stress")(1, 0, 1)), 3);
    EXPECT_EQ(reduce<double>(Reduce::SumSquares, v), 20);
    EXPECT_EQ(reduce<double>(Reduce::Max, batch.share("force")), 0);

    batch.copyTo(cpu).toRecords(layout, atoms);
    EXPECT_EQ(atoms[0].position(2), 8);
    EXPECT_EQ(atoms[1].id, 9);
    std::vector<uint8_t> mask{0, 1};
    batch.keep(listView(mask));
    EXPECT_EQ(batch.view<int32_t>("id")(0), 9);
    EXPECT_ERROR(batch.view<float>("id"), "column \"id\": dtype");
    EXPECT_ERROR(Batch(layout, Device(kDLCUDA)), "no CUDA backend");
}

TEST(CppBatch, ReadsAPackedBigEndianRow)
{
    const RecordLayout<Row> layout{{"value", &Row::value, true}};
    Batch batch({column<float>("value")});
    batch.append(layout, std::vector<Row>{{'a', 0x0100}, {'b', 0x0001}});
    EXPECT_EQ(batch.view<float>("value")(1), 256);
}

TEST(CppIndexed, MovesOrdersAndCounts)
{
    using Ints = std::vector<int32_t>;
    Ints keys{2, 0, 2, 1}, order(4), sorted(4), offsets(4);
    argsort(listView(order), listView(keys));
    take(listView(sorted), listView(keys), 0, listView(order));
    EXPECT_EQ(sorted, (Ints{0, 1, 2, 2}));
    put(listView(sorted), listView(sorted), 0, listView(order));
    EXPECT_EQ(sorted, keys);
    putAdd(listView(offsets), listView(keys), 0, listView(keys));
    EXPECT_EQ(offsets, (Ints{0, 1, 4, 0}));
    bin(listView(order), listView(offsets), listView(keys));
    EXPECT_EQ(offsets, (Ints{0, 1, 2, 4}));
    EXPECT_EQ(nonzero(listView(order), listView(keys)), 3U);
}
