// Inputs that have broken other libraries, and what a buffer promises.
#include "support/c_api.h"

#include <thread>

using namespace test;
using Values = std::vector<double>;

namespace {

DLManagedTensorVersioned* exported(const aether_buffer* buffer)
{
    return get<DLManagedTensorVersioned*>(aether_buffer_to_dlpack, buffer, nullptr);
}
Buffer roundTrip(const Buffer& buffer) { return Buffer(aether_buffer_from_dlpack, exported(buffer), nullptr, nullptr); }
bool contiguous(const Buffer& buffer)
{
    const aether_view of = info(buffer).view;
    return get<aether_view_info>(aether_view_get_info, &of).contiguous;
}

template <class Managed> class Import : public testing::Test {
protected:
    template <class Damage> static aether_status refusal(Shape shape, Shape strides, Damage damage)
    {
        Lender<Managed> lender(std::move(shape), std::move(strides));
        damage(lender.tensor);
        aether_buffer* out = nullptr;
        const aether_status status = lender.import(&out);
        EXPECT_EQ(lender.deleted, 1);
        EXPECT_EQ(out, nullptr);
        return status;
    }
};

using BothStructs = testing::Types<DLManagedTensorVersioned, DLManagedTensor>;
TYPED_TEST_SUITE(Import, BothStructs, );

} // namespace

TYPED_TEST(Import, NegativeStridesReadReversed)
{
    Lender<TypeParam> lender({3, 4}, {4, -1});
    lender.tensor.data = &lender.memory[3];
    EXPECT_EQ(values(info(lender.import()).view), (Values{3, 2, 1, 0, 7, 6, 5, 4, 11, 10, 9, 8}));
    EXPECT_EQ(lender.deleted, 1);
}

TYPED_TEST(Import, AByteOffsetSurvivesAReExport)
{
    Lender<TypeParam> lender({4});
    lender.tensor.byte_offset = 64;
    EXPECT_EQ(values(info(roundTrip(lender.import())).view), counting(4, 8));
    const auto onAHandle = [](DLTensor& t) { t.byte_offset = 64, t.device.device_type = kDLOpenCL; };
    EXPECT_REFUSED(this->refusal({4}, {}, onAHandle), UNSUPPORTED, "handle");
    EXPECT_REFUSED(this->refusal({4}, {}, [](DLTensor& t) { t.byte_offset = ~0ULL; }), OVERFLOW, "byte_offset");
}

TYPED_TEST(Import, NullStridesAndShapes)
{
    Lender<TypeParam> matrix({2, 3}), scalar({});
    EXPECT_EQ(stridesOf(info(matrix.import()).view), (Shape{3, 1}));
    EXPECT_EQ(values(info(scalar.import()).view), Values{0});
    EXPECT_REFUSED(this->refusal({2, 3}, {}, [](DLTensor& t) { t.shape = nullptr; }), INVALID_ARGUMENT, "null shape");
    EXPECT_REFUSED(this->refusal({2}, {}, [](DLTensor& t) { t.ndim = -1; }), INVALID_ARGUMENT, "rank -1");
    EXPECT_REFUSED(this->refusal({2}, {}, [](DLTensor& t) { t.ndim = INT32_MAX; }), INVALID_ARGUMENT, "exceeds");
}

TYPED_TEST(Import, UnusedStridesAreNoReasonToRefuse)
{
    Lender<TypeParam> zeroes({1, 8, 0, 128}, {0, 0, 0, 0}), noData({0, 3}), units({1, 3, 1, 4, 1}, {0, 4, 0, 1, 0});
    noData.tensor.data = nullptr;
    EXPECT_TRUE(contiguous(zeroes.import()));
    EXPECT_TRUE(contiguous(noData.import()));
    const Buffer buffer = units.import();
    EXPECT_TRUE(contiguous(buffer));
    EXPECT_EQ(stridesOf(info(roundTrip(buffer)).view), (Shape{12, 4, 4, 1, 1})) << "an export normalises them";
}

TYPED_TEST(Import, TheDeleterMayBeNull)
{
    Lender<TypeParam> lender({2});
    lender.managed.deleter = nullptr;
    EXPECT_EQ(values(info(lender.import()).view), counting(2));
}

TYPED_TEST(Import, DtypesAndDevicesAreClosedTables)
{
    for (const DLDataType dtype : {DLDataType{5, 128, 1}, {10, 8, 1}, {2, 32, 4}, {4, 16, 1}, {kDLBcomplex, 32, 1}}) {
        Lender<TypeParam> lender({2});
        lender.tensor.dtype = dtype;
        lender.tensor.device = {kDLAscend, 3};
        const aether_view back = info(roundTrip(lender.import())).view;
        EXPECT_TRUE(back.dtype.code == dtype.code && back.dtype.lanes == dtype.lanes && back.device.kind == 21 &&
                    back.device.id == 3);
    }
    EXPECT_REFUSED(this->refusal({2}, {}, [](DLTensor& t) { t.dtype.code = 99; }), UNSUPPORTED, "code=99");
    EXPECT_REFUSED(this->refusal({2}, {}, [](DLTensor& t) { t.dtype = {17, 4, 1}; }), UNSUPPORTED, "code=17");
    EXPECT_REFUSED(this->refusal({2}, {}, [](DLTensor& t) { t.device.device_type = DLDeviceType{22}; }), UNSUPPORTED,
                   "type=22");
}

TYPED_TEST(Import, SizesNeverWrap)
{
    const int64_t big = int64_t{1} << 32;
    const auto intact = [](DLTensor&) {};
    EXPECT_REFUSED(this->refusal({big, big, 16}, {}, intact), OVERFLOW, "overflows");
    EXPECT_REFUSED(this->refusal({big - 1, 4}, {big - 1, big - 1}, intact), OVERFLOW, "overflows");
    EXPECT_REFUSED(this->refusal({4}, {}, [](DLTensor& t) { t.data = nullptr; }), INVALID_ARGUMENT, "null data");
    Lender<TypeParam> repeated({65536, 65536}, {0, 0});
    const aether_view of = info(repeated.import()).view;
    EXPECT_EQ(get<aether_view_info>(aether_view_get_info, &of).count, size_t{1} << 32);
}

TYPED_TEST(Import, TheDeleterRunsWhateverElseIsWrong)
{
    Lender<TypeParam> lender({2});
    EXPECT_REFUSED(lender.import(nullptr), INVALID_ARGUMENT, "output");
    EXPECT_EQ(lender.deleted, 1);
}

TEST(DLPack, AnotherMajorVersionIsDeletedUnread)
{
    for (const uint32_t major : {0U, 2U}) {
        Lender lender({2});
        lender.managed.version.major = major;
        lender.tensor.shape = reinterpret_cast<int64_t*>(8);
        aether_buffer* out = nullptr;
        EXPECT_REFUSED(lender.import(&out), UNSUPPORTED, "major version " + std::to_string(major));
        EXPECT_EQ(lender.deleted, 1);
    }
    Lender newer({2});
    newer.managed.version.minor = 99;
    newer.managed.flags = DLPACK_FLAG_BITMASK_IS_COPIED | 1U << 20;
    auto* const again = exported(newer.import());
    EXPECT_EQ(again->flags, 0U) << "a shared re-export is not a copy";
    again->deleter(again);
}

TEST(DLPack, ReadOnlyIsKept)
{
    Lender lender({2});
    lender.managed.flags = DLPACK_FLAG_BITMASK_READ_ONLY;
    const Buffer buffer = roundTrip(lender.import());
    const Buffer assumed(aether_buffer_assume_writable, static_cast<aether_buffer*>(buffer));
    const auto facts = info(assumed);
    EXPECT_TRUE(facts.access == AETHER_ACCESS_READ_ONLY && !facts.writable);
    EXPECT_REFUSED(aether_view_fill(&facts.view, "12345678", 8, nullptr, 0), READ_ONLY, "read-only");
    DLManagedTensor* legacy = nullptr;
    EXPECT_REFUSED(aether_buffer_to_dlpack_legacy(buffer, nullptr, &legacy), READ_ONLY, "read-only");

    aether_view unflagged = facts.view;
    unflagged.flags = 0;
    EXPECT_FALSE(info(Buffer(aether_buffer_with_view, static_cast<aether_buffer*>(buffer), &unflagged)).writable);
}

TEST(DLPack, UnknownAccessIsWritableOnlyWhenAssumed)
{
    Lender<DLManagedTensor> lender({2});
    const Buffer buffer = lender.import(), assumed(aether_buffer_assume_writable, static_cast<aether_buffer*>(buffer));
    EXPECT_TRUE(info(buffer).access == AETHER_ACCESS_UNKNOWN && !info(buffer).writable);
    EXPECT_TRUE(info(assumed).access == AETHER_ACCESS_UNKNOWN && info(assumed).writable);
    EXPECT_EQ(info(roundTrip(buffer)).access, AETHER_ACCESS_READ_ONLY);
    EXPECT_EQ(info(roundTrip(assumed)).access, AETHER_ACCESS_READ_WRITE);
    EXPECT_STREQ(info(assumed).owner, "external");
    EXPECT_STREQ(info(assumed).producer, "lender");
}

TEST(DLPack, BoolStaysBoolInBothStructs)
{
    Lender lender({2});
    lender.tensor.dtype = {kDLBool, 8, 1};
    auto* const legacy = get<DLManagedTensor*>(aether_buffer_to_dlpack_legacy,
                                               static_cast<aether_buffer*>(roundTrip(lender.import())), nullptr);
    EXPECT_EQ(legacy->dl_tensor.dtype.code, kDLBool);
    legacy->deleter(legacy);
}

TEST(DLPack, AnyChainKeepsTheFirstProducerAlive)
{
    Lender lender({6});
    Buffer buffer = lender.import();
    for (int link = 0; link < 200'000; ++link) buffer = roundTrip(buffer);
    auto* const last = exported(buffer);
    buffer.reset();
    EXPECT_EQ(lender.deleted, 0);
    EXPECT_EQ(last->dl_tensor.data, lender.memory.data());
    std::thread(last->deleter, last).join();
    EXPECT_EQ(lender.deleted, 1);
}

TEST(Buffer, AViewMustLieInsideItsOwner)
{
    const Chunk chunk = allocate(AETHER_CPU, 64);
    const aether_view half = view(chunk, AETHER_F64, {4}), whole = view(chunk, AETHER_F64, {8}),
                      beyond = view(chunk, AETHER_F64, {9});
    aether_buffer* out = nullptr;
    EXPECT_REFUSED(aether_buffer_from_chunk(chunk, &beyond, &out), INVALID_ARGUMENT, "does not lie within");
    const Buffer buffer(aether_buffer_from_chunk, static_cast<aether_chunk*>(chunk), &half);
    EXPECT_REFUSED(aether_buffer_with_view(buffer, &whole, &out), INVALID_ARGUMENT, "does not lie within");

    std::atomic<int> calls = 0;
    EXPECT_REFUSED(aether_buffer_from_view(&half, 7, "me", countCall, &calls, &out), INVALID_ARGUMENT,
                   "unknown access 7");
    EXPECT_REFUSED(aether_buffer_from_view(&half, 0, std::string(64, 'x').c_str(), countCall, &calls, &out),
                   INVALID_ARGUMENT, "63");
    EXPECT_EQ(calls, 2);
}

TEST(Buffer, RequirementsListEveryRefusal)
{
    Lender<DLManagedTensor> lender({5, 2}, {1, 5});
    const Buffer buffer = lender.import();
    const int64_t shape[] = {7};
    aether_requirements wanted{255 - AETHER_REQUIRE_ALIGNMENT, AETHER_BOOL, {kDLCUDAHost, 2}, 7, 0, 1, shape};
    EXPECT_REFUSED(aether_buffer_require(buffer, &wanted), INVALID_ARGUMENT, "Buffer::require failed on CPU[0]");
    EXPECT_STREQ(
        aether_last_error_cause(),
        "dtype: required bool, got float64; count: required 7 elements, got 10; shape: required (7,), got (5, 2); "
        "stride: required C-contiguous with unit stride, got strides (1, 5) for shape (5, 2); "
        "device: required cuda_host, got cpu; device id: required 2, got 0; "
        "access: required read-write, got unknown (assert writability explicitly to accept it)");
    wanted = {AETHER_REQUIRE_DTYPE | AETHER_REQUIRE_ALIGNMENT, AETHER_F64, {}, 0, 8, 0, nullptr};
    EXPECT_OK(aether_buffer_require(buffer, &wanted));
}

TEST(ArrayInterface, TypeStringsAreParsedStrictly)
{
    auto memory = counting(8);
    const int64_t shape[] = {2}, strides[] = {-16};
    std::atomic<int> calls = 0;
    int imports = 0;
    aether_view found{};
    const auto import = [&](const char* typestr) {
        const aether_array_interface fields{&memory[4], typestr, shape, 1, strides, 1, AETHER_CPU, 1};
        aether_buffer* buffer = nullptr;
        const aether_status status = aether_buffer_from_array_interface(&fields, nullptr, countCall, &calls, &buffer);
        if (buffer != nullptr) found = get<aether_buffer_info>(aether_buffer_get_info, buffer).view;
        aether_buffer_free(buffer);
        EXPECT_EQ(calls, ++imports);
        return status;
    };
    ASSERT_OK(import("<f8"));
    EXPECT_EQ(values(found), (Values{4, 2}));
    EXPECT_EQ(found.flags, AETHER_VIEW_READ_ONLY + 0U);
    for (const char* good : {">u1", "|b1", "=i2", "<c16", "<f2"}) EXPECT_OK(import(good));
    for (const char* bad : {"", "<f", "<f-24", "<f8xyz", "<f+8", "<f99999999999"})
        EXPECT_REFUSED(import(bad), INVALID_ARGUMENT, "malformed");
    for (const char* odd : {"<f0", "<f32", "<f40", "<f1", "|b2"})
        EXPECT_REFUSED(import(odd), UNSUPPORTED, "unsupported dtype");
    EXPECT_REFUSED(import(">f4"), UNSUPPORTED, "not little-endian");
    EXPECT_REFUSED(import("<U4"), UNSUPPORTED, "unsupported kind");
}

TEST(Export, GivesHostMemoryDeviceIdZero)
{
    double value = 0;
    const aether_view second = view(&value, AETHER_F64, {1}, {}, {AETHER_KIND_CPU, 1});
    const Buffer buffer(aether_buffer_from_view, &second, AETHER_ACCESS_READ_WRITE, nullptr, nullptr, nullptr);
    auto* const tensor =
        get<DLManagedTensorVersioned*>(aether_buffer_to_dlpack, static_cast<aether_buffer*>(buffer), nullptr);
    EXPECT_EQ(tensor->dl_tensor.device.device_id, 0);
    tensor->deleter(tensor);
}

TEST(Export, OfAContiguousCopyHasNoNegativeStride)
{
    Lender lender({2, 2}, {-2, 1});
    lender.tensor.data = &lender.memory[2];
    const Buffer copy(aether_buffer_to_contiguous, static_cast<aether_buffer*>(lender.import()), nullptr, 0);
    EXPECT_EQ(lender.deleted, 1);
    EXPECT_EQ(stridesOf(info(copy).view), (Shape{2, 1}));
    EXPECT_EQ(values(info(copy).view), (std::vector<double>{2, 3, 0, 1}));
}
