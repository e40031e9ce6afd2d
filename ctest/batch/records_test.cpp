// Records of any layout, against a byte-by-byte encoding.
#include "support.h"

using namespace test;

RUN_ANYWHERE(Records);

namespace {

constexpr unsigned char kPadding = 0xc3;

// Writes a field of each record. The values have the components first.
void encode(Bytes& records, size_t size, const aether_field& field, const Values& values)
{
    const size_t count = records.size() / size, bytes = field.item.dtype.bits / 8;
    Bytes numbers(values.size() * bytes);
    assign(view(numbers.data(), field.item.dtype, {std::ssize(values)}), values);
    for (size_t at = 0; at < values.size(); ++at) {
        unsigned char* const number = &records[at % count * size + field.offset + at / count * bytes];
        std::memcpy(number, &numbers[at * bytes], bytes);
        if (field.big_endian) std::reverse(number, number + bytes);
    }
}

aether_status describe(size_t size, const std::vector<aether_field>& fields)
{
    aether_record_layout* layout = nullptr;
    const aether_status status = aether_record_layout_create(size, fields.data(), fields.size(), &layout);
    aether_record_layout_free(layout);
    return status;
}

} // namespace

TEST_P(Records, GoToColumnsAndBackAndLeaveTheirPadding)
{
    const char* const names[] = {"a", "b", "c", "d", "e"};
    for (int round = 0; round < (isFast ? 400 : 80) && !HasFailure(); ++round) {
        SCOPED_TRACE(round);
        const int64_t count = below(oneOf<int64_t>({2, 100, 700, isFast ? 20'000 : 700}));
        const size_t alignment = oneOf<size_t>({1, 4});
        const auto padded = [&](size_t bytes) {
            return (bytes + below(2) * below(6) + alignment - 1) / alignment * alignment;
        };
        std::vector<aether_field> fields(1 + below(5));
        size_t size = 0;
        for (size_t index = 0; index < fields.size(); ++index) {
            const aether_item item = vectors(oneOf<size_t>({1, 1, 3, 3, 30}), anyRealType());
            fields[index] = {names[index], item, padded(size), below(3) == 0};
            size = fields[index].offset + item.shape[0] * item.dtype.bits / 8;
        }
        size = padded(size);
        std::ranges::shuffle(fields, random);

        Bytes wanted(count * size, kPadding);
        std::vector<Values> contents;
        std::vector<Operand> columns;
        std::vector<aether_view> views;
        for (const aether_field& field : fields) {
            const Shape shape{static_cast<int64_t>(field.item.shape[0]), count};
            encode(wanted, size, field, contents.emplace_back(numbersBelow(120, volume(shape))));
            const aether_dtype dtype = below(2) == 0 ? field.item.dtype : anyRealType();
            views.push_back(columns.emplace_back(anyLayout(device, dtype, shape)).view);
        }
        const Layout layout(aether_record_layout_create, size, fields.data(), fields.size());
        const aether_device place = below(3) > 0 ? device : oneOf({AETHER_CPU, gpu(0), AETHER_PINNED});
        const Chunk in = chunkOf(wanted, place), out = chunkOf(Bytes(wanted.size(), kPadding), place);
        aether_records records{layout, info(in).data, static_cast<size_t>(count), place};
        ASSERT_OK(aether_records_unpack(views.data(), views.size(), &records, nullptr, 0));
        for (size_t index = 0; index < fields.size(); ++index) EXPECT_TRUE(columns[index].holds(contents[index]));
        records.data = info(out).data;
        ASSERT_OK(aether_records_pack(&records, views.data(), views.size(), nullptr, 0));
        EXPECT_EQ(bytesOf(out), wanted);
    }
}

TEST_P(Records, HoldABigEndianComplexNumberAtAnOddOffset)
{
    Bytes row{9, 0x3f, 0x80, 0, 0, 0xc0, 0, 0, 0}; // 1 - 2i
    const aether_field field{"z", {AETHER_COMPLEX64, 0, {}, 0}, 1, true};
    const Layout layout(aether_record_layout_create, row.size(), &field, 1);
    const aether_records records{layout, row.data(), 1, AETHER_CPU};
    const Operand parts(device, AETHER_F64, {0, 0});
    const aether_view column = view(parts.view.data, AETHER_COMPLEX128, {1}, {}, device);
    ASSERT_OK(aether_records_unpack(&column, 1, &records, nullptr, 0));
    EXPECT_TRUE(parts.holds({1, -2}));
    EXPECT_REFUSED(aether_records_unpack(Operand(device, AETHER_F64, {0}), 1, &records, nullptr, 0), UNSUPPORTED,
                   "field \"z\"");
    EXPECT_REFUSED(aether_records_unpack(parts, 1, &records, nullptr, 0), INVALID_ARGUMENT, "2 samples for 1 records");
}

TEST(RecordLayout, RefusesFieldsThatCannotBe)
{
    const aether_item real{AETHER_F64, 0, {}, 0}, opaque{AETHER_U8, 0, {}, 5};
    EXPECT_OK(describe(9, {{"x", real, 1, true}}));
    EXPECT_REFUSED(describe(8, {{"x", real, 1, false}}), INVALID_ARGUMENT, "field \"x\": bytes 1 to 9 lie beyond");
    EXPECT_REFUSED(describe(16, {{"x", real, 0, false}, {"x", real, 8, false}}), INVALID_ARGUMENT, "comes twice");
    EXPECT_REFUSED(describe(16, {{nullptr, real, 0, false}}), INVALID_ARGUMENT, "is empty");
    EXPECT_REFUSED(describe(16, {{"x", opaque, 0, true}}), UNSUPPORTED, "no byte order");
}

TEST(RecordLayout, IsWhereTheArrayInterfacePoints)
{
    double data[4];
    const int64_t count = 2, nineBytes = 9;
    for (const char* typestr : {">f8", "|V15", "<f8"}) {
        aether_array_interface fields{};
        fields.data = data;
        fields.typestr = typestr;
        fields.device = AETHER_CPU;
        fields.shape = &count;
        fields.strides = &nineBytes;
        fields.shape_count = 1;
        fields.strides_count = 1;
        aether_buffer* out = nullptr;
        EXPECT_NE(aether_buffer_from_array_interface(&fields, nullptr, nullptr, nullptr, &out), AETHER_OK);
        EXPECT_NE(std::string(aether_last_error()).find("with a record layout"), std::string::npos) << typestr;
    }
}

RUN_ANYWHERE(OddFields);

TEST_P(OddFields, ThatOverlapOrAreEmptyAreRead)
{
    const std::vector<aether_field> fields{{"word", {AETHER_U64, 0, {}, 0}, 0, false},
                                           {"second byte", {AETHER_U8, 0, {}, 0}, 1, false},
                                           {"none", {AETHER_F64, 1, {0}, 0}, 8, false}};
    const Layout layout(aether_record_layout_create, 8, fields.data(), fields.size());
    uint64_t stored[] = {0x010000000302, 0x0504};
    const aether_records records{layout, stored, 2, AETHER_CPU};
    for (const size_t columns : {2, 3}) {
        const Batch batch(aether_batch_create, fields.data(), columns, device);
        ASSERT_OK(aether_batch_append_records(batch, &records, nullptr, 0));
        ASSERT_OK(aether_batch_sort_by(batch, "word", nullptr, 0));
        EXPECT_EQ(values(column(batch, "word")), (Values{0x0504, 0x010000000302}));
        EXPECT_EQ(values(column(batch, "second byte")), (Values{5, 3}));
        EXPECT_REFUSED(aether_batch_to_records(batch, &records, nullptr, 0), INVALID_ARGUMENT,
                       "\"word\" and \"second byte\" overlap");
    }
}

TEST_P(OddFields, ThatAreLargeArraysGoThereAndBack)
{
    constexpr size_t kPixels = 5000;
    // Aligned, as a view; and neither aligned nor native, as more lanes than one pass takes.
    for (const size_t offset : {2, 3}) {
        const size_t size = offset + 2 * kPixels;
        const aether_field field{"image", {AETHER_U16, 2, {50, kPixels / 50}, 0}, offset, offset == 3};
        const aether_field wider{"image", {AETHER_F32, 2, {50, kPixels / 50}, 0}, 0, false};
        const Layout layout(aether_record_layout_create, size, &field, 1);
        const Batch batch(aether_batch_create, &wider, 1, device);
        Bytes stored(3 * size);
        Values wanted = numbersBelow(65536, 3 * kPixels);
        for (size_t entry = 0; entry < wanted.size(); ++entry) {
            unsigned char* const pixel = &stored[entry % 3 * size + offset + entry / 3 * 2];
            pixel[field.big_endian ? 1 : 0] = static_cast<unsigned>(wanted[entry]) % 256;
            pixel[field.big_endian ? 0 : 1] = static_cast<unsigned>(wanted[entry]) / 256;
        }
        Bytes written(stored.size());
        const aether_records in{layout, stored.data(), 3, AETHER_CPU}, out{layout, written.data(), 3, AETHER_CPU};
        ASSERT_OK(aether_batch_append_records(batch, &in, nullptr, 0));
        EXPECT_EQ(values(column(batch, "image")), wanted);
        ASSERT_OK(aether_batch_to_records(batch, &out, nullptr, 0));
        EXPECT_EQ(written, stored);
    }
}
