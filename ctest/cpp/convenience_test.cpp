// What the original lacks and users reach for: real dtypes, mixed types in expressions, appending, and safe moves.
#include "support.h"

#include <complex>

using namespace aether;

// A program's own dtype for a type that the library also knows.
template <> constexpr DType aether::dtype_of<std::complex<float>>() { return {kDLFloat, 32, 2}; }

namespace {

template <class T> void moveToItself(T& object)
{
    T& alias = object;
    object = std::move(alias);
}

template <class A, class B>
concept Sums = requires(const A& a, const B& b) { a + b; };
template <class A, class B>
concept Divides = requires(const A& a, const B& b) { a / b; };

} // namespace

TEST(DTypes, ComplexNumbersAndHalvesKeepTheirs)
{
    static_assert(dtype_of<std::complex<float>>() == DType(kDLFloat, 32, 2));
    static_assert(dtype_of<__half>() == DType(kDLFloat, 16) && dtype_of<__nv_bfloat162>() == DType(kDLBfloat, 16, 2));

    Array<std::complex<double>> waves(2);
    const Tensor source = Tensor::allocate({kDLComplex, 128}, {2});
    source.as<ScalarView<std::complex<double>>>()(1) = {3, 4};
    transfer(waves.hostView(), source);
    EXPECT_EQ(waves.hostView()(1), std::complex(3.0, 4.0));
    EXPECT_EQ(Tensor::shareHost(waves).dtype(), DType(kDLComplex, 128));

#if defined(__FLT16_MAX__) && (!defined(__aarch64__) || defined(__clang__) || __GNUC__ >= 13)
    __extension__ using Half = _Float16;
    float values[] = {0.5F, -3};
    Array<Half> halves(2);
    transfer(halves.hostView(), make_view<float, dyn>(values, cpu, 2));
    EXPECT_EQ(static_cast<float>(halves.hostView()(1)), -3);
    EXPECT_EQ(Tensor::shareHost(halves).dtype(), DType(kDLFloat, 16));
#endif
}

TEST(Transfer, ScalesAndShiftsOnTheWay)
{
    uint8_t pixels[] = {0, 10, 1, 11};
    float factors[] = {2, -1}, half = 0.5F;
    const auto src = make_view<uint8_t, 2, dyn>(pixels, cpu, 2);
    const auto scale = make_view<float, dyn>(factors, cpu, 2), bias = make_view<float, dyn>(&half, cpu, 1);
    Array<double, 2> planes(2);
    transferScaled(planes.hostView(), src, scale, bias);
    EXPECT_EQ(planes.hostView()(1, 1), -10.5);
    transferScaled(planes.hostView(), src, nullptr, bias);
    EXPECT_EQ(planes.hostView()(1, 1), 11.5);
    EXPECT_THROW(transferScaled(planes.hostView(), src, make_view<uint8_t, dyn>(pixels, cpu, 3), nullptr), Error);
}

TEST(Mixing, ACastLetsTypesMeetAndScalarsScale)
{
    constexpr size_t count = 19;
    Array<double, 3> positions(count);
    Array<float, 3> velocities(count);
    Array<float> masses(count);
    auto x = positions.hostView();
    auto v = velocities.hostView();
    auto mass = masses.hostView();
    for (size_t s = 0; s < count; ++s) {
        x[at(s)] = 1.0;
        v[at(s)] = Vec<float, 3>{s, 49, 0};
        mass(s) = 49;
    }
    packetEval(x, x + 0.5 * v.cast<double>());
    EXPECT_EQ(x[at(18)].get(), Vec3d(10, 25.5, 1));
    packetEval(v, (mass * x.cast<float>()) / mass);
    EXPECT_EQ(v[at(17)].get(), (Vec<float, 3>{9.5, 25.5, 1}));
    v[at(2)] *= mass;
    v[at(2)] /= mass * mass / mass;
    EXPECT_EQ(v[at(2)].get(), (Vec<float, 3>{2, 25.5, 1}));

    static_assert(Vec<int, 3>(Vec3d(1.5, -2.5, 3).cast<int>()) == Vec<int, 3>(1, -2, 3));
    static_assert(!Sums<decltype(x), decltype(v)> && !Sums<decltype(v), decltype(mass)>);
    static_assert(!Divides<decltype(x), decltype(mass)> && !Divides<decltype(mass), decltype(v)>);
}

TEST(Appending, TheCapacityDoublesAndPopBackUndoes)
{
    const float rows[] = {1, 2, 3, 4, 5, 6};
    const auto three = make_view<const float, 2, dyn>(rows, cpu, 3);
    Array<double, 2> array(0);
    std::vector<size_t> capacities;
    for (int k = 0; k < 100; ++k) {
        array.append(three);
        if (capacities.empty() || capacities.back() != array.capacity()) capacities.push_back(array.capacity());
    }
    EXPECT_EQ(capacities, (std::vector<size_t>{32, 64, 128, 256, 512}));

    array.pop_back();
    array.append(array.hostView());
    EXPECT_EQ(array.samples(), 598U);
    EXPECT_EQ(array.hostView()[at(597)].get(), (Vec<double, 2>{2, 5}));

    EXPECT_ERROR(array.append(Tensor::allocate(dtype_of<double>(), {3, 1000})), "is not the item's (2");
    EXPECT_ERROR(array.append(Tensor::allocate({kDLUInt, 8, 3}, {2, 1000})), "no cast");
    EXPECT_EQ(array.capacity(), 1024U);
    array.clear();
    EXPECT_ERROR(array.pop_back(), "empty");
}

TEST(Moving, AnObjectMovedToItselfIsUnchanged)
{
    PartitionedArray<double, dyn> parts({cpu, cpu}, 100);
    moveToItself(parts);
    EXPECT_EQ((std::vector{parts.parts(), parts.samples(), parts.padded()}), (std::vector<size_t>{2, 100, 64}));

    ReplicaSet set({cpu, cpu}, 8);
    moveToItself(set);
    EXPECT_EQ(set.size(), 2U);
    Replica<double> replica({cpu}, 8);
    moveToItself(replica);
    EXPECT_EQ(replica.chunk(0).size(), 64U);

    Chunk chunk = Chunk::allocate(cpu, 8);
    moveToItself(chunk);
    EXPECT_EQ(chunk.size(), 8U);
    AccumPlane<double> plane(3);
    moveToItself(plane);
    EXPECT_EQ(plane.compArray().samples(), 3U);

    accum::AppendCounter counter(0);
    counter.deviceView().tryAppend();
    moveToItself(counter);
    EXPECT_TRUE(counter.overflowed() && counter.rawCount() == 1);

    Tensor tensor = Tensor::shareHost(plane.valueArray());
    moveToItself(tensor);
    EXPECT_EQ(tensor.size(), 9U);
    interop::DLPackImport plain = interop::fromDLPack(tensor.toDLPack());
    moveToItself(plain);
    EXPECT_TRUE(plain.owner.owns());
}
