// DLPack under the original's names, and Tensor.
#include "support.h"
#include "support/c_api.h"

using namespace aether;
using test::Lender;
using test::Shape;

namespace {

template <class Damage> void expectRefused(Shape shape, Shape strides, const char* fragment, Damage damage)
{
    Lender lender(std::move(shape), std::move(strides));
    damage(lender.managed);
    EXPECT_ERROR(interop::fromDLPack(&lender.managed), fragment);
    EXPECT_ERROR(interop::importDLPack(&lender.managed), fragment);
    EXPECT_EQ(lender.deleted, 2);
}

uint64_t flagsOf(DLManagedTensorVersioned* tensor)
{
    const auto owner = interop::DLPackOwner::fromVersioned(tensor);
    return tensor->flags;
}

} // namespace

TEST(Import, RefusesWhatARuntimeViewCannotHold)
{
    const int64_t most = UINT32_MAX;
    const auto intact = [](auto&) {};
    expectRefused({most, 4, 2, 2}, {most, most, 1, 0}, "required span", intact);
    expectRefused({65536, 65536}, {0, 0}, "element count", intact);
    expectRefused({3}, {-1}, "strides[0]=-1 is outside 0 to 4294967295; aether::Tensor", intact);
    expectRefused(Shape(7, 1), {}, "rank 7 exceeds", intact);
    expectRefused({2}, {}, "unsupported dtype (code=2, bits=64, lanes=2)",
                  [](auto& m) { m.dl_tensor.dtype.lanes = 2; });
    expectRefused({2}, {}, "null shape", [](auto& m) { m.dl_tensor.shape = nullptr; });
    expectRefused({2}, {}, "null data", [](auto& m) { m.dl_tensor.data = nullptr; });
    for (const uint32_t major : {0U, 2U})
        expectRefused({2}, {}, "major version", [&](auto& m) { m.version.major = major; });
}

TEST(Import, AcceptsWhatFits)
{
    Lender lender({1, 2}, {-5, 1});
    lender.tensor.dtype = {kDLComplex, 128, 1};
    lender.tensor.device = {kDLCUDAManaged, 0};
    EXPECT_EQ(interop::fromDLPack(&lender.managed).view.size(), 2U);
}

TEST(Import, AByteOffsetIsAddedOnlyToAnAddress)
{
    Lender lender({2});
    lender.tensor.byte_offset = 16;
    EXPECT_ERROR(interop::fromDLPack(&lender.managed), "byte_offset=16 is not supported; importDLPack");
    EXPECT_EQ(interop::importDLPack(&lender.managed).view.data, &lender.memory[2]);
    lender.tensor.device.device_type = kDLOpenCL;
    EXPECT_ERROR(interop::importDLPack(&lender.managed), "handle");
    EXPECT_ERROR(interop::importDLPack(static_cast<DLManagedTensor*>(nullptr)), "aether::interop::importDLPack: null");
}

TEST(Export, FlagsAViewThatCannotWrite)
{
    Array<float> array(2);
    EXPECT_EQ(flagsOf(interop::toDLPack(array.hostView())), 0U);
    EXPECT_EQ(flagsOf(interop::toDLPack(std::as_const(array).hostView())), DLPACK_FLAG_BITMASK_READ_ONLY);
    EXPECT_EQ(flagsOf(interop::toDLPack(array.hostView().as_readonly())), DLPACK_FLAG_BITMASK_READ_ONLY);
    EXPECT_TRUE(interop::fromDLPack(interop::toDLPackLegacy(array.hostView().as_const())).owner.owns());
}

TEST(RuntimeViews, OfReadOnlyDataAreNeitherWrittenNorExportedAsWritable)
{
    Lender lender({4}, {1});
    lender.managed.flags = DLPACK_FLAG_BITMASK_READ_ONLY;
    const auto before = lender.memory[1];
    const auto constant = make_view<const double, dyn>(&lender.memory[0], cpu, 4);
    const interop::ArrayInterface fields{.data = &lender.memory[0], .readOnly = true, .shape = {4}, .typestr = "<f8"};
    for (const RuntimeView& view :
         {interop::fromDLPack(&lender.managed).view, interop::importDLPack(&lender.managed).view,
          interop::fromArrayInterface(fields).view, fromView(constant)}) {
        EXPECT_ERROR(eval::runtimeEval(eval::RuntimeOp::Add, view, view, view), "read-only");
        EXPECT_ERROR(transfer(view, constant), "read-only");
        EXPECT_FALSE(Tensor::wrap(view).writable());
        EXPECT_EQ(flagsOf(interop::toDLPack(view)), DLPACK_FLAG_BITMASK_READ_ONLY);
        const auto buffer = interop::ownedBuffer("me", view, interop::Access::ReadWrite);
        EXPECT_EQ(flagsOf(interop::exportDLPack(buffer)), DLPACK_FLAG_BITMASK_READ_ONLY);
        EXPECT_EQ(view.as<ScalarView<double>>()(1), before);
    }
    EXPECT_ERROR(interop::toDLPackLegacy(interop::fromDLPack(&lender.managed).view), "read-only");
}

TEST(RuntimeViews, HaveADeviceThatActsAsOne)
{
    RuntimeView view{nullptr, {}, {kDLCUDA, 1}, 0, {}, {}};
    EXPECT_TRUE(view.device == Device(kDLCUDA, 1) && cpu != view.device && view.device == RuntimeView(view).device);
    Device& same = view.device;
    same = Device(kDLCUDAHost, 2);
    EXPECT_TRUE(view.device.is_cuda_host() && view.device.raw.device_id == 2);
    const Device copied = view.device;
    const Device built(view.device);
    view.device = kDLCPU;
    view.device = {};
    EXPECT_TRUE(copied == built && view.device == cpu);
}

TEST(RuntimeViews, PassNoProtectionToOtherData)
{
    const double given[] = {1, 2};
    double sum[2] = {};
    const RuntimeView input = fromView(make_view<const double, dyn>(given, cpu, 2));
    const auto& [data, dtype, device, rank, shape, strides] = input;
    eval::runtimeEval(eval::RuntimeOp::Add, input, input, RuntimeView{sum, dtype, device, rank, shape, strides});
    EXPECT_EQ(sum[1], 4);
    RuntimeView copy = input;
    copy.data = sum;
    eval::runtimeEval(eval::RuntimeOp::Add, input, copy, copy);
    EXPECT_EQ(sum[1], 6);
}

TEST(Export, RefusalsNameTheFunctionAndReleaseTheirShare)
{
    const auto owner = std::make_shared<int>();
    auto buffer = interop::ownedBuffer("me", {}, interop::Access::ReadWrite, owner);
    EXPECT_ERROR(interop::exportDLPack(buffer), "aether::interop::exportDLPack: unsupported dtype dtype(code=0");
    buffer.view.dtype = dtype_of<float>(), buffer.view.device = DLDeviceType{5};
    EXPECT_ERROR(interop::exportDLPackLegacy(buffer), "unsupported device device_type 5");
    EXPECT_ERROR(interop::toDLPack(buffer.view), "unknown/unsupported device kind");
    buffer.view.rank = 7;
    EXPECT_ERROR(interop::exportDLPack(buffer), "exceeds RuntimeRankCap");
    EXPECT_EQ(owner.use_count(), 2);
}

TEST(ArrayInterface, BadTypeStringsAreErrorsAndEmptyIsContiguous)
{
    interop::ArrayInterface fields{.shape = {0, 4}, .strides = {1, 2}, .typestr = ">u1"};
    EXPECT_TRUE(interop::refusals(interop::fromArrayInterface(fields), {.contiguous = true}).empty());
    for (const char* typestr : {"<f0", "<f32", "<f40", "<f-24", "<f8xyz", "<c8"}) {
        fields.typestr = typestr;
        EXPECT_ERROR(interop::fromArrayInterface(fields), "aether::interop::fromArrayInterface: ");
    }
}

TEST(Tensors, TakeDlpackAsItIsAndKeepItAlive)
{
    Lender lender({3, 4}, {4, -1});
    lender.tensor.byte_offset = 24;
    lender.managed.flags = DLPACK_FLAG_BITMASK_READ_ONLY;
    {
        const Tensor row = Tensor::fromDLPack(&lender.managed).select(0, 1);
        EXPECT_ERROR((row.as<View<const double, extents<dyn>, layout_stride>>()), "strides[0]=-1");
        const Tensor forwards = row.slice(0, 3, 4, -1);
        EXPECT_ERROR(forwards.as<ScalarView<double>>(), "not writable");
        EXPECT_EQ(forwards.as<ScalarView<const double>>()(0), 4);
        EXPECT_ERROR(row.require({.contiguous = true}), "stride: required C-contiguous");
        EXPECT_ERROR(row.toDLPackLegacy(), "read-only");
        EXPECT_EQ(lender.deleted, 0);
    }
    EXPECT_EQ(lender.deleted, 1);
}

TEST(Tensors, HarmlessStridesPromoteToARowMajorView)
{
    Lender empty({1, 8, 0, 128}, {0, 0, 0, 0}), units({1, 3, 1, 4, 1}, {0, 4, 0, 1, 0});
    EXPECT_EQ((Tensor::fromDLPack(&empty.managed).as<View<double, extents<1, 8, dyn, 128>>>().size()), 0U);
    EXPECT_EQ((Tensor::fromDLPack(&units.managed).as<View<double, extents<1, 3, 1, dyn, 1>>>()(0, 2, 0, 3, 0)), 11);
}

TEST(Tensors, AnArraysExportOutlivesIt)
{
    std::optional<Array<double, 2>> array(std::in_place, 0);
    array->push_back({1, 2});
    array->push_back({3, 4});
    auto* const exported = Tensor::shareHost(*array).toDLPack();
    array.reset();
    const Tensor tensor = Tensor::fromDLPack(exported);
    EXPECT_EQ(tensor.shape(), (Shape{2, 2}));
    EXPECT_EQ((tensor.as<Array<double, 2>::ViewT>()(1, 1)), 4);
    EXPECT_NE(tensor.format().find("strides (32, 1)"), std::string::npos);
}

TEST(Transfer, GoesBetweenTypedViewsRuntimeViewsAndTensors)
{
    auto in = counting<int16_t>(6);
    Array<double, 3> out(2);
    const Tensor middle = Tensor::allocate(dtype_of<float>(), {3, 2});
    transfer(middle, Tensor::wrap(make_view<int16_t, dyn>(in.data(), cpu, 6)).reshape({2, 3}).permute({1, 0}));
    transfer(fromView(out.hostView()), middle);
    EXPECT_EQ(out.hostView()[at(1)].get(), Vec3d(3, 4, 5));
    transfer(out.hostView(), middle.select(0, 2).broadcast({3, 2}));
    EXPECT_EQ(out.hostView()[at(0)].get(), Vec3d::filled(2));
    EXPECT_ERROR(transfer(Tensor::wrap(out.hostView().as_const()), middle), "read-only");
}

template <class Dst>
concept TakesResults = requires(Dst dst) { eval::into(dst, eval::RuntimeOp::Add, dst, dst); };
static_assert(TakesResults<Array<double>::ViewT> && !TakesResults<Array<double>::ConstViewT>);

TEST(EvalInto, MixesViewsAndTensorsAndKeepsConst)
{
    using enum eval::RuntimeOp;
    Array<double> mass(0);
    for (const double value : {1.0, 2.5, 4.0}) mass.push_back(Item<double>(value));
    const Tensor sum = Tensor::allocate(dtype_of<double>(), {3});
    eval::into(sum, AddScaled, mass.hostView(), Tensor::wrap(mass.hostView()).slice(0, 2, 3, -1), 10);
    EXPECT_EQ(sum.as<ScalarView<double>>()(0), 41);
    eval::into(mass.hostView(), Assign, sum, sum);
    packetEval(mass.hostView(), 2 * mass.hostView());
    EXPECT_EQ(mass.hostView()(2), 28);
    EXPECT_ERROR(eval::into(Tensor::wrap(mass.hostView().as_const()), Scale, sum, sum, 2), "read-only");
    EXPECT_EQ(Tensor::allocate(dtype_of<float>(), {2, 0}).data(), nullptr);
    EXPECT_ERROR(Tensor::allocate(dtype_of<float>(), {INT64_MAX, 2}), "overflows");
    EXPECT_ERROR(Tensor::allocate(dtype_of<float>(), {2}, Device(kDLCUDA)), "no CUDA backend");
}
