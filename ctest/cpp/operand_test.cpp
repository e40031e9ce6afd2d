// Samples, numbers, comparisons and functions as operands, and what a program's own names do beside them.
#include "support.h"

#include <aether/loops.h>

#include <numeric>

using namespace aether;

namespace {

constexpr size_t kFew = 5;

// Sample k of `x` is (k, 2k, -k), and of `m` is k + 1.
template <class T> class Operands : public testing::Test {
protected:
    Operands()
    {
        for (size_t k = 0; k < kFew; ++k) {
            const auto value = static_cast<T>(k);
            x[k] = Vector(value, 2 * value, -value);
            m[k] = value + 1;
        }
    }

    using Vector = Vec<T, 3>;
    Array<T, 3> vectors{kFew};
    Array<T> scalars{kFew};
    // As a lambda has them.
    const typename Array<T, 3>::ViewT x = vectors.hostView();
    const typename Array<T>::ViewT m = scalars.hostView();
};

using NumberTypes = testing::Types<double, float, int64_t>;
TYPED_TEST_SUITE(Operands, NumberTypes);

TYPED_TEST(Operands, ASampleStandsForItsItem)
{
    using Vector = Vec<TypeParam, 3>;
    const auto& x = this->x;
    const auto apart = x[3] - x[1];
    x[3] += x[4U];
    EXPECT_EQ(Vector(apart), Vector(2, 4, -2));
    EXPECT_EQ(apart.squaredNorm(), 24);
    EXPECT_EQ(x[1].dot(x[size_t{2}]), 12);
    EXPECT_TRUE(x[3] == 7 * x[1] && x[1].cross(x[2]) == Vector::Zeros() && x[1] != x[2]);
    EXPECT_EQ((Mat<TypeParam, 3, 3>(outer(x[1], x[2]))(1, 2)), -4);
    EXPECT_EQ(Vec3d(x[2].template cast<double>()), Vec3d(2, 4, -2));
}

TYPED_TEST(Operands, ASampleOfScalarsStandsForItsNumber)
{
    using Vector = Vec<TypeParam, 3>;
    const auto& x = this->x;
    const auto& m = this->m;
    const TypeParam product = m[2] * m[3] + 1;
    EXPECT_EQ(product, 13);
    EXPECT_TRUE(m[1] < m[2] && m[1] == 2);
    x[0] = m[1] * x[2] + x[4] / m[3];
    EXPECT_EQ(x[0].get(), Vector(5, 10, -5));
    m[0] += m[4];
    m[0] *= m[1];
    m[1] = m[0] * x.squaredNorm();
    EXPECT_EQ(m(0), 12);
    EXPECT_EQ(m(1), 72);

    const auto first = m.slice(1, 2)[0];
    m[2] = -3;
    m[3] = abs(m[2]) + first;
    static_assert(std::is_same_v<decltype(abs(m[2])), TypeParam>);
    EXPECT_EQ(m(3), 75);
    EXPECT_EQ(Vector(select(m[2] < 0, x[1], 0)), x[1].get());
}

TYPED_TEST(Operands, AWholeViewBesideASampleIsNoItem)
{
    using Vector = Vec<TypeParam, 3>;
    const auto& x = this->x;
    EXPECT_ERROR(Vector(x[1] + 2 * x), "pick a sample");
    EXPECT_ERROR(Vector(abs(x)), "pick a sample");
    EXPECT_ERROR(Vector(x + 1), "pick a sample");
    EXPECT_ERROR(Vector(this->m * x), "pick a sample");
    Vector total;
    EXPECT_ERROR(total += x, "pick a sample");
    x[3] -= x[1] - x;
    EXPECT_EQ(x[3](1), 10);
}

TYPED_TEST(Operands, ANumberStandsOnEitherSide)
{
    using Vector = Vec<TypeParam, 3>;
    const auto& x = this->x;
    const auto& m = this->m;
    m[1] = (1 + m) * (m - 1) + (10 - m) + 8 / m;
    EXPECT_EQ(m(1), 3 + 8 + 4);
    x[2] = 1 - (x + 2);
    EXPECT_EQ(x[2].get(), Vector(-3, -5, 1));
    EXPECT_EQ(Vector(4 / (x[1] + 3) - 1), Vector(0, TypeParam{4} / 5 - 1, 1));
}

TYPED_TEST(Operands, ComparisonsGiveMasks)
{
    using Vector = Vec<TypeParam, 3>;
    using Mask = Vec<bool, 3>;
    const auto& x = this->x;
    const auto& m = this->m;
    const auto chosen = (m > 1.5 && !(m == 3)) || 1 >= m;
    const auto inside = (x <= 4 && x > -m && x != Vector(1, 0, 0)).all();
    for (size_t k = 0; k < kFew; ++k) {
        EXPECT_EQ(chosen.template eval<>(at(k)), k != 2);
        EXPECT_EQ(inside.template eval<>(at(k)), k == 2);
    }
    EXPECT_EQ(x[2] < 3, Mask(true, false, true));
    EXPECT_TRUE((x[2] > x[1]).any() && !(x[2] > x[1]).all() && (x[2] > 0 || x[2] < 0).all());

    x[2] = select(x > 2, 0, x) + select(x.squaredNorm() < 9, x, 1);
    EXPECT_EQ(x[2].get(), Vector(3, 1, -1));
    m[3] = select(m != 4, TypeParam{1}, TypeParam{-1});
    EXPECT_EQ(m(3), -1);
}

TYPED_TEST(Operands, ASliceIsCheckedAndSharesTheMemory)
{
    const auto some = this->x.slice(1, 4).slice(1, 3);
    EXPECT_EQ(some.samples(), 2U);
    EXPECT_EQ(&some(2, 1), &this->x(2, 3));
    EXPECT_EQ(this->m.slice(kFew, kFew).samples(), 0U);
    EXPECT_ERROR(this->x.slice(0, 6), "slice(0, 6) of 5 samples");
    EXPECT_ERROR(this->x.slice(3, 2), "slice(3, 2)");
    EXPECT_ERROR(this->x.slice(-1, 2), "slice(-1, 2)");
}

TEST(Comparisons, KeepTheSignOfAnInteger)
{
    std::array<uint32_t, 1> count{7};
    const auto view = make_view<uint32_t, dyn>(count.data(), cpu, 1);
    EXPECT_TRUE((view > -1 && -1 <= view && view != -1 && view < 7.5).eval<>(at(0)));
    EXPECT_FALSE((view < -1 || view == 7.5).eval<>(at(0)));
}

TEST(Functions, OfExpressionsHaveTheBitsOfTheCLibrary)
{
    Array<double, 2> values(2);
    const auto v = values.hostView();
    const Vec<double, 2> item(0.375, 0.8125);
    v[1] = item;
    const auto expectSame = [](const auto& lazy, const auto& eager, double wanted, const char* name) {
        EXPECT_EQ(static_cast<double>(lazy.template eval<1>(at(1))), wanted) << name;
        EXPECT_EQ(static_cast<double>(eager(1)), wanted) << name;
    };
    // Read at run time, or the compiler would round the expected values in its own way.
    const volatile double a = item(1);
#define OF_ONE(f) expectSame(f(v), f(v[1] * 1.0), std::f(a), #f);
#define OF_TWO(f)                                                                                                      \
    expectSame(f(v, 0.5), f(item, 0.5), std::f(a, 0.5), #f);                                                           \
    expectSame(f(2, v), f(2, v[1]), std::f(2, a), #f);
    // clang-format off
    OF_ONE(floor) OF_ONE(ceil) OF_ONE(round) OF_ONE(rint) OF_ONE(nearbyint) OF_ONE(trunc) OF_ONE(abs) OF_ONE(fabs)
    OF_ONE(sqrt) OF_ONE(cbrt) OF_ONE(exp) OF_ONE(exp2) OF_ONE(expm1) OF_ONE(log) OF_ONE(log2) OF_ONE(log10)
    OF_ONE(log1p) OF_ONE(logb) OF_ONE(sin) OF_ONE(cos) OF_ONE(tan) OF_ONE(asin) OF_ONE(acos) OF_ONE(atan)
    OF_ONE(sinh) OF_ONE(cosh) OF_ONE(tanh) OF_ONE(asinh) OF_ONE(atanh) OF_ONE(erf) OF_ONE(erfc) OF_ONE(tgamma)
    OF_ONE(lgamma) OF_ONE(isfinite) OF_ONE(isnan) OF_ONE(isinf) OF_ONE(signbit)
    OF_TWO(pow) OF_TWO(hypot) OF_TWO(atan2) OF_TWO(fmod) OF_TWO(remainder) OF_TWO(fmin) OF_TWO(fmax) OF_TWO(fdim)
    OF_TWO(copysign) OF_TWO(nextafter)
    // clang-format on
#undef OF_TWO
#undef OF_ONE
                                expectSame(acosh(v + 1), acosh(item + 1), std::acosh(a + 1), "acosh");
    expectSame(math::fma(v, 3, v), fma(item, 3, item), std::fma(a, 3, a), "fma");
    expectSame(fma(v, v, v), math::fma(item, item, item), std::fma(a, a, a), "fma");
    expectSame(math::remainder(v, 0.5), math::remainder(item, 0.5), 0.3125, "the floored remainder");
    EXPECT_EQ(pow(v.sum(), 2).eval<>(at(1)), 1.1875 * 1.1875);
    EXPECT_EQ(math::sqrt(v.component<1>()[1]), std::sqrt(a));
}

TEST(Functions, OfIntegersStayIntegers)
{
    const Vec<int64_t, 2> large(-(int64_t{1} << 60) - 1, 3);
    EXPECT_EQ(abs(large)(0), (int64_t{1} << 60) + 1);
    EXPECT_EQ(fmax(large, 1), (Vec<int64_t, 2>(1, 3)));

    Array<int64_t> next(2);
    const auto n = next.hostView();
    n[0] = 1;
    n[n[0]] = 7;
    EXPECT_EQ(n(1), 7);

    n[1] = 2.0 * n;
    EXPECT_ERROR(n = 0.5 * n, "0.5 beside integer elements");
    EXPECT_ERROR(n[1] /= 2.5, "2.5 beside");
    EXPECT_ERROR(n = clamp(n, 0, 3.5), "3.5 beside");
    EXPECT_EQ(n(1), 14);
}

// What a program wrote for the original, with results that tell its functions from the library's.
namespace earlier {

using namespace std;

double abs(const Vec3d& a) { return a.norm(); }
Vec3d floor(const Vec3d& /*a*/) { return Vec3d::Ones(); }
bool operator<(const Vec3d& a, const Vec3d& b) { return a(0) < b(0); }
Vec3d operator+(const Vec3d& a, double /*b*/) { return a; }
template <class V> int fill(const V& /*view*/, double /*value*/) { return 1; }
template <class A, class B> int assign(A& /*a*/, const B& /*b*/) { return 2; }
template <class V, class F> int forEach(const V& /*view*/, F /*body*/) { return 3; }
template <aether_expression E> int sqrt(const E& /*e*/) { return 4; }
int operator+=(Vec3dView& /*view*/, double /*value*/) { return 5; }
int operator-=(Vec3dView /*view*/, const Vec3d& /*item*/) { return 6; }
template <class E, class T> int pow(const Expression<E, T>& /*e*/, double /*power*/) { return 7; }
template <class A, class T, class B, class U>
int operator>(const Expression<A, T>& /*a*/, const Expression<B, U>& /*b*/)
{
    return 8;
}

TEST(EarlierPrograms, KeepTheirOwnFunctions)
{
    Vec3d a(3, 4, 0);
    Vec3dView view;
    EXPECT_EQ(abs(a - Vec3d::Zeros()), 5);
    EXPECT_EQ(floor(0.5 * a), Vec3d::Ones());
    EXPECT_TRUE(a - a < a);
    EXPECT_EQ(2.0 * a + 1, Vec3d(6, 8, 0));
    EXPECT_EQ(fill(view, 0), 1);
    EXPECT_EQ(assign(view, view), 2);
    EXPECT_EQ(forEach(view, [](SampleIndex) {}), 3);
    EXPECT_EQ(sqrt(view), 4);
    EXPECT_EQ(view += 1, 5);
    EXPECT_EQ(view -= 2.0 * a, 6);
    EXPECT_EQ(pow(view, 2), 7);
    EXPECT_EQ(view > view, 8);
}

} // namespace earlier

TEST(EarlierPrograms, KeepTheStandardLibrarysFunctions)
{
    using namespace std;
    vector<double> values(3);
    fill(values.begin(), values.end(), 4.0);
    EXPECT_EQ(sqrt(values[0]) + abs(-1) + floor(1.5F) + reduce(values.begin(), values.end()), 16);

    // A reduction of one sample is still a number.
    const auto one = make_view<double, 3, dyn>(values.data(), cpu, 1);
    const double root = sqrt(one.squaredNorm() + 1);
    const Vec3dView* none = nullptr;
    EXPECT_EQ(root, 7);
    EXPECT_TRUE(one.sum() > 11 && !(none != nullptr && none->sum() > 0));
}

} // namespace
