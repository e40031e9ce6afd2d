// What the compiler decides: layouts, traits, and the code that must not compile. Each refusal stands beside the
// nearest thing that is allowed, so that it cannot pass for the wrong reason.
#include "support.h"

#include <aether/dtype/Format.h>

#include <array>
#include <bit>

using namespace aether;

namespace {

template <class T> T& lvalue();

// `expression` is valid with `x` of the first type, and not with the second.
#define ONLY_FIRST(Allowed, Refused, ...)                                                                              \
    static_assert([](auto valid) {                                                                                     \
        return valid(std::type_identity<Allowed>{}) && !valid(std::type_identity<Refused>{});                          \
    }([]<class X>(std::type_identity<X>) { return requires(X& x) { __VA_ARGS__; }; }))

using Vec2d = Vec<double, 2>;
using Vec3f = Vec<float, 3>;
using Vec3i = Vec<int, 3>;
using Vec3b = Vec<bool, 3>;
using Mat22d = Mat<double, 2, 2>;
using Mat44d = Mat<double, 4, 4>;
using Strided = Array<double, 3>::ViewT;
using ConstElements = Array<double, 3>::ConstViewT;
using ReadOnly = decltype(Vec3dView().as_readonly());
using Volatile = decltype(Vec3dView().as_volatile());
using Fixed = View<double, extents<3, 4>>;
using Scalars = ScalarView<double>;
using Vec2dView = VecView<double, 2>;
using Vec3fView = VecView<float, 3>;
using Shape1 = extents<3, dyn>;
using Shape2 = extents<dyn, dyn>;
using Bundle = DeviceBundle<double, 2, 3>;
using Packets = PacketItem<double, 2, 3>;
using Rank7 = View<double, extents<1, 1, 1, 1, 1, 1, dyn>>;

// Counts of indices and values.
ONLY_FIRST(Vec3dView, Scalars, x(0, 0));
ONLY_FIRST(Vec3dView::mapping_type, Scalars::mapping_type, x(0, 0));
ONLY_FIRST(Mat22d, Vec4d, x(0, 0));
ONLY_FIRST(Vec3dView, Mat33dView, x.template eval<0>(at(0)));
ONLY_FIRST(Shape1, Shape2, X(5));
ONLY_FIRST(Vec3d, Vec4d, X(1, 2, 3));
ONLY_FIRST(Item<double>, Vec3d, X(1.0));
ONLY_FIRST(Mat33d, Mat36d, X::Identity());
ONLY_FIRST(Mat33d, Mat22d, x.template get<0, 2>());

// Kinds of view.
ONLY_FIRST(Vec3dView, ReadOnly, x.as_volatile());
ONLY_FIRST(Vec3dView, Volatile, x.as_readonly());
ONLY_FIRST(Vec3dView, Vec2dView, x.template component<2>());
ONLY_FIRST(Strided, Mat33dView, x.template component<0>());
ONLY_FIRST(Vec3dView, Fixed, x.template eval<0>(at(0)));
ONLY_FIRST(Bundle, Packets, x.template eval<0>(at(0)));
ONLY_FIRST(ReadOnly, Volatile, fromView(x));
ONLY_FIRST(Vec3dView, Rank7, fromView(x));
template <size_t... Ms> constexpr bool kReshapes = requires(Scalars x) { reshaped<Ms...>(x); };
static_assert(kReshapes<2, dyn> && !kReshapes<2, 2> && !kReshapes<dyn, dyn>);

// Assignment.
ONLY_FIRST(const Strided, ConstElements, x[at(0)] = 1.0);
ONLY_FIRST(Strided, ConstElements, x[at(0)] = Vec3d());
ONLY_FIRST(Strided, ConstElements, x[at(0)] = x[at(1)]);
ONLY_FIRST(Volatile, ReadOnly, x[at(0)] = Vec3d());
ONLY_FIRST(Volatile, ReadOnly, x[at(0)] += 1.0);
ONLY_FIRST(Volatile, ReadOnly, x[BundleIndex<2>{}] = Vec3d());
ONLY_FIRST(Vec3dView, ReadOnly, x.template component<0>()(0) = 1.0);
ONLY_FIRST(Vec3dView, ReadOnly, packetEval(x, Vec3d()));
ONLY_FIRST(Strided, ConstElements, transfer(x, x));
ONLY_FIRST(double*, TableHandle<double>, x[0] = 1.0);
ONLY_FIRST(double, int, lvalue<Vec3dView>()[at(0)] = x);
ONLY_FIRST(double, float, lvalue<Vec3dView>()[at(0)] += x);
ONLY_FIRST(double, float, lvalue<Vec3dView>()[at(0)] -= x);
ONLY_FIRST(Vec3dView, Vec3fView, x[at(0)] = Vec3d());
ONLY_FIRST(Vec3dView, Vec2dView, x[at(0)] = Vec3d());
static_assert(std::is_assignable_v<Vec3d&, decltype(Vec4d().head<3>())> &&
              !std::is_assignable_v<decltype(Vec4d().head<3>()), Vec3d>);

// Operands.
ONLY_FIRST(Vec3d, Vec3f, x + Vec3d());
ONLY_FIRST(Vec3d, Vec4d, x - Vec3d());
ONLY_FIRST(Vec3d, Vec3f, x.dot(Vec3d()));
ONLY_FIRST(Mat33d, Mat36d, (x * Vec3d()));
ONLY_FIRST(Mat33d, Vec3d, (x * Vec3d()));
ONLY_FIRST(Vec4d, Vec3d, x.template segment<2, 2>());
ONLY_FIRST(Vec6d, Vec4d, slot<2, 2>(x));
ONLY_FIRST(Mat33d, Mat22d, x.template row<2>());
ONLY_FIRST(Mat33d, Mat22d, x.template col<2>());
ONLY_FIRST(Mat33d, Mat22d, x.template block<1, 1, 2, 2>());
ONLY_FIRST(Mat33d, Mat44d, x.inverse());
ONLY_FIRST(Vec3d, Vec4d, x.cross(x));
ONLY_FIRST(Vec4d, Vec3d, x.quatMul(x));
ONLY_FIRST(Vec4d, Vec3d, x.quatRotate(Vec3d()));
ONLY_FIRST(Vec3b, Vec3i, select(x, Vec3d(), Vec3d()));
ONLY_FIRST(Vec3f, Vec3i, cwiseAbs(x));
ONLY_FIRST(float, int, math::sqrt(x));
ONLY_FIRST(double, float, math::pow(x, 2.0));
ONLY_FIRST(int16_t, const double, dtype_of<X>());
static_assert(!std::is_constructible_v<Vec3d, Vec4d> && !std::is_constructible_v<Vec3d, std::string>);
static_assert(std::is_convertible_v<Strided, ConstElements> && !std::is_convertible_v<ConstElements, Strided>);
static_assert(!std::is_convertible_v<Vec3dView, Strided> && !aether_expression<SampleRef<Strided>> &&
              aether_expression<const Strided>);

// Bytes.
template <class... T>
constexpr bool kPlainData = ((std::is_trivially_copyable_v<T> && std::is_standard_layout_v<T>)&&...);
static_assert(kPlainData<Strided, Vec3dView, Vec3d, RuntimeView, Device, DType, DeviceFlagView,
                         accum::AppendCounterView, TableHandle<float>>);
static_assert(sizeof(Strided) == 40 && sizeof(Array<int>::ViewT) == 32 && sizeof(Vec3dView) == 24 &&
              sizeof(Vec3f) == 12);
static_assert(sizeof(RuntimeView) == 80 && sizeof(Device) == 8 && sizeof(DType) == 4 && sizeof(DeviceFlagView) == 8);
static_assert(std::is_aggregate_v<RuntimeView> && std::is_aggregate_v<SampleIndex> &&
              std::is_aggregate_v<interop::BufferView>);
static_assert(std::is_empty_v<Expression<Vec3d, double>> && std::is_empty_v<SumOp<int>>);

template <class... T>
constexpr bool kMoveOnly = ((std::is_nothrow_move_constructible_v<T> && std::is_nothrow_move_assignable_v<T> &&
                             !std::is_copy_constructible_v<T>)&&...);
static_assert(kMoveOnly<Chunk, Array<int>, TextureBinding<float>, DeviceFlag, accum::AppendCounter,
                        interop::DLPackOwner, ReplicaSet, Replica<int>, PartitionedArray<int, dyn>>);
static_assert(std::is_copy_constructible_v<StreamTransport> && !std::is_default_constructible_v<Array<int>>);
static_assert(std::is_same_v<Stream, void*> && !backend_enabled<kDLCUDA> && AETHER_DEVICE_COMPILER == 0);

} // namespace

TEST(Abi, AStridedViewIsPointerExtentStridesDevice)
{
    double value = 0;
    const auto words =
        std::bit_cast<std::array<uint64_t, 5>>(Strided(&value, {Shape1(7), {32, 1}}, Device(kDLCUDA, 3)));
    EXPECT_EQ(words,
              (std::array<uint64_t, 5>{reinterpret_cast<uint64_t>(&value), 7, 32, 1, uint64_t{3} << 32 | kDLCUDA}));
}

TEST(Names, OfVersionsAndTypes)
{
    EXPECT_STREQ(version(), aether_version());
    EXPECT_STREQ(aether::abi(), "aether-abi-1");
    EXPECT_EQ(to_string(dtype_of<int8_t>()) + to_string(dtype_of<uint16_t>()), "int8uint16");
    EXPECT_EQ(to_string(kDLOpaqueHandle) + to_string(kDLFloat8_e5m2) + to_string(Codec{9}), "opaqueunknownunknown");
    EXPECT_EQ(err::device_type_name(kDLCUDAHost) + err::device_type_name(kDLMetal), "CUDAHostDevice(type=8)");
    EXPECT_EQ(interop::dtypeName(DType(kDLFloat, 32, 4)), "dtype(code=2, bits=32, lanes=4)");
}
