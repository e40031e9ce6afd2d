// Results in very small and very large units. Scaling by a power of two is exact, so each must be the result in
// ordinary units, scaled, to the last bit.
#include <aether/aether.h>

#include <gtest/gtest.h>

#include <limits>

using namespace aether;

namespace {

template <class T> class Units : public testing::Test {
protected:
    // Powers of two that keep the test's entries, and their reciprocals, normal.
    static std::vector<T> units()
    {
        std::vector<T> all;
        constexpr int widest = std::numeric_limits<T>::max_exponent - 12;
        for (int exponent = -widest; exponent <= widest; ++exponent) all.push_back(std::ldexp(T{1}, exponent));
        return all;
    }

    const Item<T, 3, 3> matrix{4.1, 1.3, -0.7, 0.9, 3.7, 1.1, 0, -1.9, 5.3};
    const Item<T, 4> vector{1.7, -2.3, 0, 0.6};
};
using RealTypes = testing::Types<float, double>;
TYPED_TEST_SUITE(Units, RealTypes, );

} // namespace

TYPED_TEST(Units, DoNotChangeAnInverse)
{
    using Large = Item<TypeParam, 3, 3>;
    using Small = Item<TypeParam, 2, 2>;
    const Small corner = this->matrix.template block<0, 0, 2, 2>();
    for (const TypeParam unit : this->units()) {
        ASSERT_EQ(Large((unit * this->matrix).inverse()), Large(this->matrix.inverse() / unit)) << unit;
        ASSERT_EQ(Small((unit * corner).inverse()), Small(corner.inverse() / unit)) << unit;
    }
}

TYPED_TEST(Units, MayDifferBetweenTheLanesOfAPacket)
{
    using Matrix = Item<TypeParam, 3, 3>;
    const auto units = this->units();
    Array<TypeParam, 3, 3> storage(units.size());
    auto m = storage.hostView();
    const auto unitOf = [&](size_t k) { return k % 3 == 0 ? 1 : units[k]; };
    for (size_t k = 0; k < units.size(); ++k) m[SampleIndex::make(k)] = unitOf(k) * this->matrix;
    packetEval(m, m.inverse());
    for (size_t k = 0; k < units.size(); ++k)
        ASSERT_EQ(m[SampleIndex::make(k)].get(), Matrix(this->matrix.inverse() / unitOf(k))) << k;
}

TYPED_TEST(Units, DoNotChangeNormsOrDirections)
{
    using Vector = Item<TypeParam, 4>;
    for (const TypeParam unit : this->units()) {
        const Vector scaled = unit * this->vector;
        ASSERT_EQ(scaled.norm(), this->vector.norm() * unit) << unit;
        ASSERT_EQ(scaled.rNorm(), this->vector.rNorm() / unit) << unit;
        ASSERT_EQ(rt::norm(scaled), scaled.norm()) << unit;
        ASSERT_EQ(rt::rNorm(scaled), scaled.rNorm()) << unit;
        ASSERT_EQ(Vector(scaled.unitVector()), Vector(this->vector.unitVector())) << unit;
        ASSERT_EQ(Vector(scaled.quatReciprocal()), Vector(this->vector.quatReciprocal() / unit)) << unit;
    }
    EXPECT_EQ(Vector().norm(), 0);
    EXPECT_EQ(Vector(INFINITY, 1, 0, 0).norm(), INFINITY);
}

TYPED_TEST(Units, OfEachRowLeaveADeterminantThatIsInRange)
{
    using Matrix = Item<TypeParam, 3, 3>;
    for (const TypeParam unit : this->units()) {
        const Matrix rows{1 / unit, 0, 0, 0, unit, 0, 0, 0, unit};
        ASSERT_EQ((rows * this->matrix).det(), this->matrix.det() * unit) << unit;
        ASSERT_EQ(linalg::det(Matrix{unit, 1, 1, 0, unit, 1, 0, 0, -1 / unit}), -unit) << unit;
    }
}

TEST(Determinant, OfASingularMatrixIsAConstant)
{
    static_assert(Mat33d(1, 2, 3, 4, 5, 6, 7, 8, 9).det() == 0);
    EXPECT_FALSE(isFinite(Mat33d(1e-200, 0, 0, 1e-200, 0, 0, 0, 0, 1e-200).inverse().row<1>()));
}
