// The factorisations against bounds on their residuals, at every scale, and the operands that they take and refuse.
#include "cpp/support.h"

#include <array>
#include <bit>
#include <limits>
#include <random>

using namespace aether;

namespace {

// A square matrix in more precision than any that is tested.
struct Dense {
    size_t n;
    std::vector<long double> entries;

    template <class T, size_t Size>
    Dense(size_t size, const T (&values)[Size]) : n(size), entries(values, values + Size)
    {
    }
    explicit Dense(size_t size, long double diagonal = 0) : n(size), entries(size * size)
    {
        for (size_t k = 0; k < n; ++k) (*this)(k, k) = diagonal;
    }

    long double& operator()(size_t r, size_t c) { return entries[r * n + c]; }
    long double operator()(size_t r, size_t c) const { return entries[r * n + c]; }

    Dense transposed() const
    {
        Dense result(n);
        for (size_t k = 0; k < n * n; ++k) result(k % n, k / n) = entries[k];
        return result;
    }
    Dense operator*(const Dense& other) const
    {
        Dense result(n);
        for (size_t k = 0; k < n * n; ++k)
            for (size_t inner = 0; inner < n; ++inner) result.entries[k] += (*this)(k / n, inner) * other(inner, k % n);
        return result;
    }
    // The Frobenius norm of the difference.
    long double distanceTo(const Dense& other) const
    {
        long double sum = 0;
        for (size_t k = 0; k < n * n; ++k) sum += (entries[k] - other.entries[k]) * (entries[k] - other.entries[k]);
        return std::sqrt(sum);
    }
    long double norm() const { return distanceTo(Dense(n)); }
};

// Symmetric matrices: random, graded and of rank one in turn, each at a tiny, a usual and a huge scale.
Dense symmetricCase(size_t n, int number, long double hugeScale)
{
    std::mt19937_64 bits(number);
    std::uniform_real_distribution<double> unit(-1, 1);
    std::vector<long double> weights(n, 1);
    if (number % 3 != 0)
        for (size_t k = 0; k < n; ++k) weights[k] = number % 3 == 1 ? std::pow(1e-6L, 1.0L * k / n) : unit(bits);
    const long double scale = std::pow(hugeScale, number / 3 % 3 - 1);
    Dense s(n);
    for (size_t r = 0; r < n; ++r)
        for (size_t c = 0; c <= r; ++c) {
            s(r, c) = scale * weights[r] * weights[c] * (number % 3 == 2 ? 1 : unit(bits));
            s(c, r) = s(r, c);
        }
    return s;
}

template <class T, size_t N> struct Factorisations {
    static constexpr long double kRounding = N * std::numeric_limits<T>::epsilon();
    static constexpr long double kHuge = sizeof(T) == 8 ? 1e290L : 1e25L;
    T a[N * N];

    // Rounds the matrix to T.
    Dense take(const Dense& matrix)
    {
        for (size_t k = 0; k < N * N; ++k) a[k] = static_cast<T>(matrix.entries[k]);
        return {N, a};
    }

    void checkEigh(int number)
    {
        const Dense s = take(symmetricCase(N, number, kHuge));
        const auto result = linalg::eigh<N>(a);
        const Dense v(N, result.v);
        Dense w(N);
        for (size_t k = 0; k < N; ++k) w(k, k) = result.w[k];
        EXPECT_EQ(result.info & 1, 0);
        EXPECT_TRUE(std::is_sorted(result.w, result.w + N));
        EXPECT_LE((v * w * v.transposed()).distanceTo(s), 3 * kRounding * s.norm());
        for (size_t k = 0; k < N * N; ++k) w.entries[k] = k % (N + 1) == 0;
        const Dense overlaps = v.transposed() * v;
        for (size_t k = 0; k < N * N; ++k) ASSERT_LE(std::abs(overlaps.entries[k] - w.entries[k]), 3 * kRounding);
    }

    // The solution of A X = I has a residual of the size of the roundings in A X.
    void expectInverse(const Dense& matrix, const T (&inverse)[N * N])
    {
        const Dense x(N, inverse);
        EXPECT_LE((matrix * x).distanceTo(Dense(N, 1)), 2 * kRounding * matrix.norm() * x.norm());
    }

    void checkSolves(int number)
    {
        T identity[N * N] = {}, x[N * N];
        for (size_t k = 0; k < N; ++k) identity[k * N + k] = 1;

        const Dense root = symmetricCase(N, 3 * number, std::sqrt(kHuge));
        const Dense general = take(root * symmetricCase(N, 9 * number + 12, 1));
        const auto lu = linalg::lu<N>(a);
        ASSERT_EQ(lu.info, 0);
        linalg::luInverse(lu, x);
        expectInverse(general, x);
        linalg::luSolveT<N>(lu, identity, x);
        expectInverse(general.transposed(), x);

        Dense positive = root * root;
        const long double shift = positive.norm() / 100;
        for (size_t k = 0; k < N; ++k) positive(k, k) += shift;
        positive = take(positive);
        const auto cholesky = linalg::cholesky<N>(a);
        ASSERT_EQ(cholesky.info, 0);
        const Dense l(N, cholesky.l);
        EXPECT_LE((l * l.transposed()).distanceTo(positive), 2 * kRounding * positive.norm());
        linalg::choSolve<N>(cholesky, identity, x);
        expectInverse(positive, x);
    }

    void check(int cases)
    {
        for (int number = 0; number < cases; ++number) {
            SCOPED_TRACE("size " + std::to_string(N) + ", case " + std::to_string(number));
            checkEigh(number);
            checkSolves(number);
        }
    }
};

// A digest of the bits of eigh, over full matrices and over those with a repeated eigenvalue.
template <class T, size_t N> uint64_t eighDigest()
{
    std::mt19937 random(1);
    const auto draw = [&] { return static_cast<T>(random() % 2001) / 1000 - 1; };
    uint64_t digest = 0;
    const auto absorb = [&](double value) { digest = std::rotl(digest, 7) * 31 + std::bit_cast<uint64_t>(value); };
    for (int number = 0; number < 200; ++number) {
        std::array<T, N> direction{};
        for (T& component : direction) component = draw();
        Item<T, N, N> a;
        for (size_t r = 0; r < N; ++r)
            for (size_t c = 0; c < N; ++c)
                a(r, c) = number % 2 == 0 ? draw() : static_cast<T>(r == c) + direction[r] * direction[c];
        const auto result = linalg::eigh<N>(a);
        for (const T value : result.w) absorb(value);
        for (const T value : result.v) absorb(value);
    }
    return digest;
}

template <size_t N, class A>
concept HasDet = requires(const A& a) { linalg::det<N>(a); };
template <class B, class X>
concept Solves = requires(const B& b, X x) { linalg::solve<3>(Mat33d{}, b, x); };

} // namespace

TEST(Linalg, ResidualsStayWithinTheirBounds)
{
    Factorisations<double, 1>().check(9);
    Factorisations<double, 2>().check(900);
    Factorisations<double, 3>().check(900);
    Factorisations<double, 8>().check(90);
    Factorisations<double, 32>().check(9);
    Factorisations<float, 4>().check(900);
    Factorisations<float, 16>().check(27);
}

// The digests are those that aether 0.7.1 gives.
TEST(Linalg, EighHasTheBitsOfTheOriginal)
{
    EXPECT_EQ((eighDigest<double, 3>()), 0x722A29638887BB54U);
    EXPECT_EQ((eighDigest<double, 8>()), 0x40234B10AE58BFDDU);
    EXPECT_EQ((eighDigest<float, 4>()), 0xEFA7A6C97A3C3259U);
    EXPECT_EQ((eighDigest<float, 16>()), 0x102AAC35F1A7FE11U);
}

TEST(Linalg, ScaleBreaksNothing)
{
    for (const double scale : {5e307, 1e200, 1e-200, 1e-310}) {
        const auto result = linalg::eigh(scale * Mat<double, 2, 2>{2, 1, 1, 2});
        EXPECT_DOUBLE_EQ(result.w[0], scale);
        EXPECT_DOUBLE_EQ(result.w[1], 3 * scale);
        EXPECT_EQ(result.info, 0);
        EXPECT_GT(result.v[0], 0);
        EXPECT_EQ(result.v[2], -result.v[0]);

        Vec<double, 2> x;
        EXPECT_EQ(linalg::solve(scale * Mat<double, 2, 2>{2, 1, 1, 3}, scale * Vec<double, 2>{1, -2}, x), 0);
        EXPECT_NEAR(x(0), 1, 1e-12);
        EXPECT_NEAR(x(1), -1, 1e-12);
    }
    const auto diagonal = linalg::eigh(Mat<double, 2, 2>{1e308, 0, 0, 5e-324});
    EXPECT_EQ(diagonal.w[0], 5e-324);
    EXPECT_EQ(diagonal.w[1], 1e308);
}

TEST(Linalg, RoundingDecidesWhatIsSingular)
{
    EXPECT_EQ(linalg::lu(Mat33d{1, 2, 3, 4, 5, 6, 7, 8, 9}).info, 3);
    EXPECT_EQ(linalg::lu(Mat<double, 2, 2>::filled(49)).info, 0);
    EXPECT_EQ(linalg::cholesky(Mat<double, 2, 2>{1, 0, 0, INFINITY}).info, 2);
}

TEST(Linalg, AStaticShapeMustMatch)
{
    static_assert(HasDet<3, Mat33d> && !HasDet<4, Mat33d> && !HasDet<2, Mat33d> && !HasDet<3, Mat36d>);
    static_assert(HasDet<3, double[9]> && !HasDet<4, double[9]> && !HasDet<2, double[3][3]> &&
                  !HasDet<3, double[3][4]>);
    static_assert(!HasDet<3, std::array<double, 8>> && !HasDet<3, Mat33dView> && !HasDet<3, Mat<int, 3, 3>>);
    static_assert(HasDet<32, double*> && !HasDet<33, double*> && !HasDet<0, double*>);
    static_assert(Solves<Vec3d, Vec<float, 3>> && !Solves<Mat<double, 3, 2>, Mat<double, 3, 2>>);
    static_assert(!Solves<Vec3d, const double*> && !Solves<Vec3d, Vec4d>);
    EXPECT_EQ(linalg::det(Mat33d::Identity()), 1);
}

TEST(Linalg, EveryKindOfOperandWorks)
{
    const double rows[2][2] = {{2, 0}, {1, 4}};
    const std::array<double, 4> flat{2, 0, 1, 4};
    const std::array<std::array<double, 2>, 2> nested{{{2, 0}, {1, 4}}};
    const Mat<double, 2, 2> item{2, 0, 1, 4};
    EXPECT_EQ((Vec4d{linalg::det(rows), linalg::det<2>(flat), linalg::det(nested), linalg::det(item.transpose())}),
              Vec4d::filled(8));

    std::array<double, 2> x{};
    linalg::triLower<2>(item, Vec<double, 2>{2, 9}, x);
    EXPECT_EQ(x, (std::array{1.0, 2.0}));

    // A lazy operand is read at the sample of the others.
    Array<double, 2, 2> matrices(2);
    Array<double, 2> vectors(2);
    auto m = matrices.hostView();
    auto v = vectors.hostView();
    m[at(0)] = 0.0;
    m[at(1)] = item;
    EXPECT_EQ(linalg::solve(m.transpose(), Vec<double, 2>{4, 8}, v[at(1)]), 0);
    EXPECT_EQ(v[at(1)].get(), (Vec<double, 2>{1, 2}));
}
