// What a program written for aether 0.7.1 may rely on in CPP mode: signatures, the order of checks, and the wording of
// errors. Every test here also passes against that library.
#include "support.h"

#include <aether/chunk/Fill.h>

using namespace aether;
using namespace aether::interop;
using eval::runtimeEval;
using eval::RuntimeOp;

namespace {

using Shape = std::vector<int64_t>;
using Pairs = PartitionedArray<int, 2, dyn>;
using PairView = VecView<double, 2>;
constexpr DType f64 = dtype_of<double>(), f32 = dtype_of<float>();
constexpr auto kNoSuchKind = static_cast<DLDeviceType>(5);
double memory[16];

RuntimeView described(const Shape& shape, const Shape& strides, DType dtype = f64, Device device = cpu)
{
    RuntimeView view{memory, dtype, device, shape.size(), {}, {}};
    for (size_t mode = 0; mode < view.rank; ++mode) {
        view.extents[mode] = static_cast<offset_t>(shape[mode]);
        view.strides[mode] = static_cast<offset_t>(strides[mode]);
    }
    return view;
}

RuntimeView imported(Shape shape, Shape strides = {}, DType dtype = f64, Device device = cpu, uint64_t offset = 0)
{
    const auto rank = static_cast<int32_t>(shape.size());
    int64_t* const steps = strides.empty() ? nullptr : strides.data();
    DLManagedTensor tensor{{memory, device.raw, rank, dtype.raw, shape.data(), steps, offset}, nullptr, nullptr};
    return fromDLPack(&tensor).view;
}

BufferView fromFields(const char* typestr, const Shape& shape, const Shape& strides = {})
{
    return fromArrayInterface({memory, false, shape, strides, typestr, cpu.raw, "", nullptr});
}

struct Recorder {
    std::string log;
    void copy(Chunk& dst, const Chunk& src)
    {
        log += std::to_string(src.device().id()) + ">" + std::to_string(dst.device().id()) + " ";
        aether::copy(dst, src);
    }
};

struct ReturnsAStatus {
    int copy(Chunk&, const Chunk&);
};

template <class T> constexpr bool kHasConstHostView = requires(const T& array) { array.hostView(); };
template <class A> constexpr bool kUploadHasAnAddress = requires { &A::upload, &A::download; };
template <class A> constexpr bool kPushBackHasAnAddress = requires { &A::push_back; };
template <class R> constexpr bool kBroadcastHasAnAddress = requires { &R::broadcast; };

static_assert(std::is_convertible_v<DLDeviceType, Device> && !std::is_convertible_v<DLDevice, Device> &&
              !std::is_convertible_v<DLDataType, DType> && !std::is_convertible_v<std::string, Error> &&
              !std::is_convertible_v<size_t, Array<int>> && !std::is_convertible_v<size_t, accum::AppendCounter> &&
              !std::is_convertible_v<uint32_t*, DeviceFlagView> && !std::is_convertible_v<bool, StreamTransport>);
static_assert(std::is_aggregate_v<DLPackImport> && std::is_aggregate_v<ArrayInterface> &&
              std::is_aggregate_v<Requirements> && std::is_aggregate_v<PartitionSpec> && PartitionSpec{2}.pad_to == 32);
static_assert(std::is_same_v<idx_t, uint32_t> && std::is_same_v<dims_t, offset_t> && accum::npos == 4294967295 &&
              offset_fits(offset_max) && !offset_fits(offset_max + 1));
static_assert(DType() == DType(0, 0, 0) && DType(kDLInt, 4, 3).size_bytes() == 1 && f32 != DType(kDLFloat, 32, 2));
static_assert(std::is_same_v<std::underlying_type_t<RuntimeOp>, unsigned char> && RuntimeOp{5} == RuntimeOp::SubScaled);
static_assert(std::is_same_v<decltype(std::declval<const Chunk&>().data()), std::byte*>);
static_assert(std::is_same_v<decltype(std::declval<const Array<int>&>().deviceSpare()), Array<int>::ConstViewT>);
static_assert(std::is_same_v<decltype(std::declval<const Array<int>&>().devicePacked()), ScalarView<const int>>);
static_assert(noexcept(streamCapturing(nullptr)));
static_assert(noexcept(drainDeferredFrees()));
static_assert(kHasConstHostView<Array<int>> && !kHasConstHostView<Pairs>);
static_assert(transport<Recorder> && !transport<const Recorder> && !transport<ReturnsAStatus>);

} // namespace

// Bindings pass such pointers on, as in `.def("upload", &Array<double>::upload)`.
TEST(MemorySignatures, AFunctionWithOneOverloadHasAnAddress)
{
    using Fail = void (*)(const std::string&, const std::string&, size_t, const std::string&);
    const auto failsAs = []<class F>(F) { return requires { static_cast<F>(&err::fail); }; };
    EXPECT_TRUE(failsAs(Fail{}));
    EXPECT_TRUE(kUploadHasAnAddress<Array<double>>);
    EXPECT_TRUE((kPushBackHasAnAddress<Array<double, 3>>));
    EXPECT_TRUE(kBroadcastHasAnAddress<ReplicaSet>);
    EXPECT_TRUE(kBroadcastHasAnAddress<Replica<int>>);
}

TEST(ChunkContract, NoBytesNeedNoValidAlignmentAndAreNotStreamOrdered)
{
    const Chunk empty = Chunk::allocate(cpu, 0, Stream{memory}, 7), full = Chunk::allocate(cpu, 8, Stream{memory});
    EXPECT_TRUE(empty.owns() && empty.alignment() == 7 && !empty.streamOrdered() && empty.stream() == nullptr);
    EXPECT_TRUE(full.streamOrdered() && full.stream() == memory && full.alignment() == 256);
    EXPECT_ERROR(Chunk::allocate(kDLVulkan, 8, 3), "unsupported device kind");
}

TEST(ChunkContract, ALoanOrAnEmptyChunkTakesAnyDeviceKind)
{
    EXPECT_EQ(Chunk::borrow(memory, 8, Device(kDLMetal, -1), 3).alignment(), 3U);
    EXPECT_EQ(Chunk::allocate(kDLMetal, 0).device(), Device(kDLMetal));
}

TEST(ChunkContract, FillChecksTheWidthFirst)
{
    Chunk empty, gpu = Chunk::borrow(memory, 8, kDLCUDA);
    EXPECT_ERROR(fill(empty, {}, nullptr), "does not divide");
    EXPECT_ERROR(fill(gpu, std::as_bytes(std::span("abc", 3)), nullptr), "does not divide");
}

TEST(ArrayContract, ErrorsCountBytesAndChangeNothing)
{
    Array<double, 3> array(5);
    array.hostView()(2, 4) = 7;
    EXPECT_ERROR(array.commit(28), "Array::commit failed on CPU[0], size=672 bytes");
    EXPECT_ERROR(array.commit(SIZE_MAX), "exceeds spare capacity");
    EXPECT_ERROR(array.devicePacked(), "Array::packed failed on n/a, size=120 bytes");
    EXPECT_ERROR(array.resize(size_t{1} << 50), "std::bad_alloc");
    EXPECT_TRUE(array.samples() == 5 && array.capacity() == 32 && array.deviceView()(2, 4) == 7);
    EXPECT_EQ(array.deviceSpare().data(), array.hostView().data() + 5);
}

TEST(CounterContract, ViewsSurviveAMoveAndResetKeepsTheFlag)
{
    accum::AppendCounter first(1);
    const auto slots = first.deviceView();
    accum::AppendCounter heir = std::move(first);
    EXPECT_TRUE(slots.tryAppend() == 0 && slots.tryAppend() == accum::npos && heir.rawCount() == 2);
    heir.reset();
    EXPECT_ERROR(heir.checkOverflow("step"), "step failed on DeviceFlag, size=4 bytes (device flag was set");
    EXPECT_TRUE(heir.rawCount() == 0 && !heir.overflowed());
}

TEST(PromotionContract, ChecksDtypeRankExtentsDeviceThenStrides)
{
    EXPECT_ERROR(described({3}, {2}, f32, kDLCUDAHost).as<PairView>(), "dtype mismatch");
    EXPECT_ERROR(described({3}, {2}, f64, kDLCUDAHost).as<PairView>(), "rank mismatch");
    EXPECT_ERROR(described({3, 3}, {4, 1}, f64, kDLCUDAHost).as<PairView>(), "extent mismatch at mode 0");
    EXPECT_ERROR(described({2, 3}, {4, 1}, f64, kDLCUDAHost).as<PairView>(), "unsupported/unknown device kind");
    EXPECT_ERROR(described({2, 3}, {3, 2}).as<PairView>(), "stride pattern mismatch at mode 1");
}

TEST(PromotionContract, NamesTheFirstModeWithAWrongStride)
{
    EXPECT_ERROR(described({2, 3}, {1, 2}).as<PairView>(), "stride pattern mismatch at mode 0");
}

TEST(EvalContract, ChecksShapesThenDtypesEvenWithNoElements)
{
    const auto add = [](DType a, DType b, DType out, int64_t extentOfB = 0) {
        runtimeEval(RuntimeOp::Add, described({0}, {1}, a), described({extentOfB}, {1}, b), described({0}, {1}, out));
    };
    EXPECT_ERROR(add({}, {}, {}, 1), "shape mismatch: b vs out");
    EXPECT_ERROR(add({}, {}, {}), "unsupported input dtype");
    EXPECT_ERROR(add(f32, {}, {}), "unsupported output dtype");
    EXPECT_ERROR(add(f32, {}, f64), "dtype mismatch: a vs out");
    EXPECT_ERROR(add(f64, {}, f64), "dtype mismatch: b vs out");
}

TEST(EvalContract, AssignNamesAnUnsupportedInputDtype)
{
    EXPECT_ERROR(runtimeEval(RuntimeOp::Assign, {}, {}, {}), "unsupported input dtype");
}

TEST(DlpackContract, ImportChecksRankOffsetDtypeDeviceModesThenSpan)
{
    const DType odd(kDLFloat, 24);
    const int64_t most = UINT32_MAX;
    EXPECT_ERROR(imported(Shape(7, -1), {}, odd, kNoSuchKind, 8), "fromDLPack failed on DLPack, size=0 bytes (rank 7");
    EXPECT_ERROR(imported({-1}, {}, odd, kNoSuchKind, 8), "byte_offset=8");
    EXPECT_ERROR(imported({-1}, {}, odd, kNoSuchKind), "unsupported dtype (code=2, bits=24, lanes=1)");
    EXPECT_ERROR(imported({-1}, {}, f64, kNoSuchKind), "unknown/unsupported device kind (type=5)");
    EXPECT_ERROR(imported({most + 1}, {-1}), "shape[0]=4294967296");
    EXPECT_ERROR(imported({2, -1}, {most + 1, 1}), "strides[0]=4294967296");
    EXPECT_ERROR(imported({2}, {most}), "required span");
    EXPECT_EQ(imported({2}, {most - 1}).strides[0], most - 1);
    EXPECT_EQ(imported({0, most}, {most, most}).strides[1], most);
}

TEST(DlpackContract, NullStridesOfAnEmptyTensorAreThoseOfARowMajorView)
{
    EXPECT_EQ(imported({2, 0}).strides[0], fromView(make_view<double, 2, dyn>(memory, cpu, 0)).strides[0]);
}

TEST(DlpackContract, ExportChecksRankDtypeThenDeviceAndKeepsStrides)
{
    RuntimeView view = described({0, 1}, {7, 9}, {}, kNoSuchKind);
    view.rank = 7;
    EXPECT_ERROR(toDLPackLegacy(view), "exceeds RuntimeRankCap");
    view.rank = 2;
    EXPECT_ERROR(toDLPackLegacy(view), "toDLPackLegacy failed on Device(type=5)[0], size=0 bytes (unsupported dtype");
    view.dtype = f64;
    EXPECT_ERROR(exportDLPackLegacy(ownedBuffer("me", view, Access::ReadOnly)), "unsupported device device_type 5");
    view.device = kDLHexagon;
    auto* const tensor = toDLPack(view);
    const auto owner = DLPackOwner::fromVersioned(tensor);
    EXPECT_TRUE(tensor->version.minor == 0 && tensor->dl_tensor.strides[0] == 7 && tensor->dl_tensor.strides[1] == 9);
}

TEST(ArrayInterfaceContract, ChecksTheTypeStringThenTheStrides)
{
    EXPECT_ERROR(fromFields(">x", {2}), "malformed");
    EXPECT_ERROR(fromFields(">xy", {2}), "not little-endian");
    EXPECT_ERROR(fromFields("<xy", {2}), "malformed");
    EXPECT_ERROR(fromFields("<x4", {2}, {1, 1}), "unsupported kind");
    EXPECT_ERROR(fromFields("<f3", {2}, {1, 1}), "strides has 2 entries");
    EXPECT_ERROR(fromFields("<f3", {2}, {1}), "not a multiple");
}

TEST(ArrayInterfaceContract, ANumpyDatetimeIsAnUnsupportedKind)
{
    EXPECT_ERROR(fromFields("<M8[ns]", {2}), "unsupported kind");
}

TEST(ArrayInterfaceContract, TheImportChecksKeepTheWordingOfFromDlpack)
{
    const std::string prefix = "aether::interop::fromDLPack failed on DLPack, size=0 bytes (";
    EXPECT_ERROR(fromFields("<f4", {2}, {-4}), prefix + "strides[0]=-1");
    EXPECT_ERROR(fromFields("<f4", Shape(7, 1)), prefix + "rank 7 exceeds");
    EXPECT_ERROR(fromFields("<f16", {2}), prefix + "unsupported dtype (code=2, bits=128, lanes=1)");
}

TEST(PartitionContract, AViewChecksTheBlockIndexFirst)
{
    const auto whole = make_view<double, dyn>(memory, cpu, 11);
    EXPECT_ERROR(partition_view(whole, {2}, 2), "partition_view failed on CPU[0], size=0 bytes (block index 2");
    EXPECT_ERROR(partition_view(whole, {0}, 0), "block index 0");
    EXPECT_ERROR(partition_view(whole, {2, 0}, 2), "block index 2");
    EXPECT_ERROR(partition_view(whole, {2, 0}, 1), "padded_block_samples failed on n/a, size=11 bytes (pad_to must");
}

TEST(PartitionContract, RanksAreCheckedBeforeAnythingElse)
{
    Pairs array({cpu}, 5);
    Recorder recorder;
    EXPECT_ERROR(Pairs({}, 5, 0), "padded_block_samples failed on n/a, size=5 bytes (parts must be > 0");
    EXPECT_ERROR(array.moveTo(1, kDLVulkan, recorder), "PartitionedArray::moveTo failed on n/a, size=0 bytes");
    EXPECT_ERROR(array.exchange(1, 1, recorder), "PartitionedArray::exchange failed on n/a, size=0 bytes");
    EXPECT_ERROR(array.moveTo(0, kDLVulkan, recorder), "unsupported device kind");
    EXPECT_TRUE(array.device(0) == cpu && recorder.log.empty());
}

TEST(PartitionContract, ATransportSeesEveryCopyInOrderEvenOfNoBytes)
{
    for (const size_t samples : {0U, 5U}) {
        Pairs array({Device(kDLCPU, 1), Device(kDLCPU, 2)}, samples);
        Recorder recorder;
        array.moveTo(0, array.device(0), recorder);
        array.exchange(1, 0, recorder);
        EXPECT_EQ(recorder.log, "1>1 2>1 1>2 ");
    }
}

TEST(ReplicaContract, BroadcastsInIndexOrderAndTakesAnEmptyList)
{
    Replica<double, Recorder> replica({Device(kDLCPU, 2), Device(kDLCPU, 1)}, 2, 64);
    replica.broadcast(Chunk::borrow(memory, 16, cpu));
    EXPECT_EQ(std::as_const(replica).transport().log, "0>2 0>1 ");
    EXPECT_EQ(replica.chunk(1).alignment(), 64U);
    EXPECT_NO_THROW(ReplicaSet({}, 8).broadcast(Chunk()));
}
