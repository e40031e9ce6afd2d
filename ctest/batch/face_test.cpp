// The C++ face of editing, of names and of segments.
#include "support.h"

#include <aether/batch.h>

namespace aether {
namespace {

using namespace std::string_view_literals;

test::Values valuesOf(const Batch& batch, const char* name)
{
    return test::values(test::get<aether_view>(aether_batch_view, batch.handle(), name));
}

// Four samples, whose ids count from 0.
Batch someAtoms()
{
    Batch atoms({column<int32_t>("id"), column<int32_t>("cell"), column<double>("energy"), column<double, 2>("v")});
    atoms.resize(4);
    const auto assign = [&](const char* name, const test::Values& values) {
        test::assign(test::get<aether_view>(aether_batch_view, atoms.handle(), name), values);
    };
    assign("id", {0, 1, 2, 3});
    assign("cell", {2, 0, 2, 0});
    assign("energy", {1, 0, 3, 4});
    assign("v", {1, 2, 4, 8, 10, 20, 40, 80});
    return atoms;
}

TEST(CppEditing, ChangesColumnsAndOrderAndMovesSamples)
{
    Batch atoms = someAtoms();
    Batch escaped = atoms.copyTo({});
    escaped.resize(0);
    escaped.addColumn(column<uint8_t>("outside"));
    atoms.addColumn<uint8_t>("outside");
    atoms.view<uint8_t>("outside")(0) = 1;
    atoms.sortBy({"cell", descending("energy")});
    escaped.moveWhere(atoms, atoms.view<uint8_t>("outside"));
    atoms.dropColumn("outside");
    EXPECT_EQ(valuesOf(atoms, "id"), (test::Values{3, 1, 2}));

    escaped.dropColumn("outside");
    const std::vector<int32_t> middle{1};
    escaped.appendFrom(atoms, middle);
    escaped.appendWhere(atoms, atoms.view<double>("energy"));
    escaped.moveFrom(atoms, middle);
    EXPECT_EQ(valuesOf(escaped, "id"), (test::Values{0, 1, 3, 2, 1}));
    EXPECT_EQ(valuesOf(atoms, "id"), (test::Values{3, 2}));
}

TEST(CppEditing, SortsByKeysInEverySpelling)
{
    Batch atoms = someAtoms();
    const auto order = [&] { return valuesOf(atoms, "id"); };
    const std::string cell = "cell";
    atoms.sortBy({"cell", "energy"});
    EXPECT_EQ(order(), (test::Values{1, 3, 0, 2}));
    atoms.sortBy(descending(cell));
    EXPECT_EQ(order(), (test::Values{0, 2, 1, 3}));
    atoms.sortBy({"id"});
    EXPECT_EQ(order(), (test::Values{0, 1, 2, 3}));
    atoms.sortBy(std::vector<SortKey>{cell, descending("id")});
    EXPECT_EQ(order(), (test::Values{3, 1, 2, 0}));
    atoms.sortBy(std::vector<std::string>{cell, "id"});
    EXPECT_EQ(order(), (test::Values{1, 3, 0, 2}));
    atoms.sortBy("energy, and more"sv.substr(0, 6));
    EXPECT_EQ(order(), (test::Values{1, 0, 2, 3}));
}

TEST(CppNames, OutliveTheStringsThatTheyWereMadeFrom)
{
    struct Row {
        double value;
    };
    const auto nameOf = [](int number) { return "a name too long for a string's own room, " + std::to_string(number); };
    const RecordLayout<Row> layout{{nameOf(0), &Row::value}};
    std::vector<aether_field> further;
    for (int number = 1; number < 4; ++number) further.push_back(column<int32_t>(nameOf(number)));
    EXPECT_EQ(further[0].name, column<float>(nameOf(1)).name);

    Batch batch(layout, {}, further);
    batch.append(layout, std::vector<Row>{{2.5}});
    std::vector<int32_t> offsets(2);
    batch.binBy(nameOf(3), offsets);
    EXPECT_EQ(offsets.back(), 1);
    EXPECT_EQ(std::as_const(batch).view<double>(nameOf(0))(0), 2.5);
    EXPECT_EQ(reduce<double>(Reduce::Max, batch.share(std::string_view(nameOf(0)))), 2.5);
}

TEST(CppNames, OneWithANulNamesNoColumn)
{
    Batch atoms = someAtoms();
    EXPECT_THROW(atoms.dropColumn("id\0tag"sv), Error);
    EXPECT_THROW(atoms.sortBy(static_cast<const char*>(nullptr)), Error);
    EXPECT_EQ(valuesOf(atoms, "id"), test::counting(4));
}

TEST(CppSegments, SumEachCellOfABinnedBatch)
{
    Batch atoms = someAtoms();
    std::vector<int32_t> offsets(4);
    test::Values sums(6);
    const auto perCell = make_view<double, 2, dyn>(sums.data(), {}, 3);
    atoms.binBy("cell", offsets);
    reduceSegments(perCell, Reduce::Sum, atoms.view<double, 2>("v"), 1, offsets);
    EXPECT_EQ(sums, (test::Values{10, 0, 5, 100, 0, 50}));
    runningSum(perCell, perCell, 1);
    EXPECT_EQ(sums, (test::Values{10, 10, 15, 100, 100, 150}));
}

} // namespace
} // namespace aether
