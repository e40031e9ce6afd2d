// Small dense factorisations: pivots, status codes, ordering and signs.
#include <aether/aether.h>

#include <cstdio>

using namespace aether;

static_assert(linalg::max_dim == 32);
static_assert(linalg::eighSweeps(2) == 2 && linalg::eighSweeps(3) == 6 && linalg::eighSweeps(8) == 8 &&
              linalg::eighSweeps(9) == 12 && linalg::eighSweeps(32) == 15);
static_assert(std::is_trivially_copyable_v<linalg::Lu<float, 3>> && std::is_aggregate_v<linalg::Eigh<double, 3>>);

template <class T> static void show(const char* label, const T* values, std::size_t count, int digits = 10)
{
    std::printf("%s:", label);
    for (std::size_t k = 0; k < count; ++k)
        std::printf(" %.*g", digits, std::abs(double(values[k])) < 1e-12 ? 0.0 : double(values[k]));
    std::printf("\n");
}

template <class T, std::size_t N> static void show(const char* label, const T (&values)[N]) { show(label, values, N); }
template <std::size_t... Es> static void show(const char* label, const Item<double, Es...>& m)
{
    show(label, m.data(), m.size());
}
static void show(const char* label, double value) { show(label, &value, 1); }

static void lu()
{
    const double a[9] = {1, 2, 0, 3, 1, 4, -6, 5, 1};
    const linalg::Lu<double, 3> f = linalg::lu<3>(a);
    show("lu factors", f.a), show("lu pivots", f.piv), show("lu info", f.info);
    show("luDet", linalg::luDet(f)), show("det", linalg::det<3>(a));

    const double b[3] = {1, -2, 3};
    double x[3], both[6] = {1, 0, -2, 1, 3, 5}, inverse[9];
    linalg::luSolve(f, b, x), show("luSolve", x);
    linalg::luSolveT(f, b, x), show("luSolveT", x);
    linalg::luSolve<2>(f, both, both), show("two columns, in place", both);
    linalg::luInverse(f, inverse), show("luInverse", inverse);

    Mat33d m{1, 2, 0, 3, 1, 4, -6, 5, 1};
    Vec3d v{1, -2, 3};
    show("solve status", linalg::solve<3>(rt::transposed(m), v, v)), show("solve, transposed item", v);
    show("inv status", linalg::inv<3>(m, m)), show("inv, in place", m);

    linalg::Lu<double, 3> tie;
    linalg::lu(tie, Mat33d{1, 1, 1, -2, 0, 2, 2, 1, 4});
    show("a tie takes the first row", tie.piv), show("its factors", tie.a);

    const float single[4] = {4, 3, 6, 3}, rhs[2] = {10, 12};
    float solution[2];
    linalg::solve<2>(single, rhs, solution), show("float", solution, 2, 4);
    const double five = 5;
    show("1x1", linalg::det<1>(&five));
}

static void singular()
{
    const Mat33d m{1, 2, 3, 2, 4, 8, 4, 8, 2}; // column 1 is twice column 0
    const auto f = linalg::lu<3>(m);
    show("singular info", f.info), show("singular pivots", f.piv), show("singular factors", f.a);
    Vec3d x = Vec3d::Ones();
    Mat33d inverse = Mat33d::Ones();
    show("singular solve status", linalg::solve<3>(m, Vec3d{1, 2, 3}, x)), show("singular solution", x);
    show("singular inv status", linalg::inv<3>(m, inverse)), show("singular inverse", inverse);
    show("singular det", linalg::det<3>(m));
    show("zero matrix info", linalg::lu<3>(Mat33d::Zeros()).info);
}

static void cholesky()
{
    const Mat33d lopsided{4, 3, -2, 1, 10, 7, -2, 3, 7}; // only its symmetric part counts
    const linalg::Cholesky<double, 3> f = linalg::cholesky<3>(lopsided);
    show("cholesky", f.l), show("cholesky info", f.info);
    Vec3d x;
    const Vec3d b{1, 2, 3};
    linalg::choSolve(f, b, x), show("choSolve", x);
    linalg::triLower<3>(f.l, b, x), show("triLower", x);
    linalg::triUpperT<3>(f.l, x, x), show("then triUpperT", x);
    Mat<double, 3, 2> two{1, 0, 2, 1, 3, 0};
    linalg::choSolve<2>(f, two, two), show("choSolve, two columns", two);
    const double dirty[4] = {2, 99, 1, 4};
    double columns[4] = {2, 4, 5, 10};
    linalg::triLower<2, 2>(dirty, columns, columns), show("the upper part is not read", columns);

    linalg::Cholesky<double, 3> bad;
    linalg::cholesky(bad, Mat33d{4, 2, 6, 2, 1, 0, 6, 0, 50});
    show("not positive, info", bad.info), show("not positive, partial factor", bad.l);
    Mat33d out = Mat33d::Ones();
    linalg::choleskyFactor(bad, out), show("not positive, choleskyFactor", out);
    linalg::choSolve(bad, b, x), show("not positive, choSolve", x);
    show("NaN, info", linalg::cholesky<2>(Mat<double, 2, 2>{1, 0, 0, NAN}).info);

    linalg::Cholesky<double, 2> given;
    linalg::choleskyFrom(given, dirty), show("choleskyFrom", given.l), show("choleskyFrom info", given.info);
    for (double diagonal : {0.0, -1.0, double(INFINITY)}) {
        linalg::choleskyFrom(given, Mat<double, 2, 2>{2, 0, 1, diagonal});
        show("refused factor, info", given.info), show("refused factor", given.l);
    }
}

static void eigh()
{
    const auto e = linalg::eigh<3>(Mat33d{4, 2, -2, 0, -3, 1, -2, 0, 1});
    show("eigenvalues", e.w), show("eigenvectors", e.v), show("eigh info", e.info);
    linalg::Eigh<double, 3> diagonal;
    linalg::eigh(diagonal, Mat33d{3, 0, 0, 0, -1, 0, 0, 0, 2});
    show("diagonal values", diagonal.w), show("diagonal vectors", diagonal.v);
    const auto identity = linalg::eigh<3>(Mat33d::Identity());
    show("identity info", identity.info), show("identity vectors", identity.v);
    show("NaN info", linalg::eigh<2>(Mat<double, 2, 2>{NAN, 1, 1, 2}).info);
    const double minusTwo = -2;
    const auto one = linalg::eigh<1>(&minusTwo);
    show("1x1 value", one.w), show("1x1 vector", one.v);
    const auto single = linalg::eigh<2>(Mat<float, 2, 2>{5, 2, 2, 2});
    show("float values", single.w, 2, 4), show("float vectors", single.v, 4, 3);
}

static void largest()
{
    constexpr std::size_t N = linalg::max_dim;
    double a[N * N] = {}, x[N], y[N], b[N];
    for (std::size_t k = 0; k < N; ++k) {
        a[k * N + k] = 2, b[k] = 1;
        if (k > 0) a[k * N + k - 1] = a[(k - 1) * N + k] = -1;
    }
    linalg::solve<N>(a, b, x), linalg::choSolve(linalg::cholesky<N>(a), b, y);
    const auto e = linalg::eigh<N>(a);
    const double results[] = {linalg::det<N>(a), x[15], y[15], e.w[0], e.w[N - 1], double(e.info)};
    show("32x32 det, two solves, extreme eigenvalues, info", results, 6, 8);
}

static void batch()
{
    Array<double, 2, 2> matrices(3);
    Array<double, 2> vectors(3);
    auto m = matrices.hostView();
    auto v = vectors.hostView();
    const auto input = m.as_const();
    for (std::size_t s = 0; s < 3; ++s) {
        const auto i = SampleIndex::make(s);
        m[i] = Mat<double, 2, 2>{s, 2, 2, 4};
        v[i] = Vec<double, 2>{1, 3};
        show("sample status", linalg::solve<2>(input[i], v[i], v[i])), show("sample solution", v[i].get());
        show("sample eigenvalues", linalg::eigh<2>(m[i]).w);
    }
}

int main()
{
    lu();
    singular();
    cholesky();
    eigh();
    largest();
    batch();
}
