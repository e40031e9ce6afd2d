// Reductions and products written as loops, on one sample of a view or on an item.
#include <aether/aether.h>

#include <cstdio>

using namespace aether;

static_assert(rt::dot(Vec3d{1, 2, 3}, Vec3d{4, 5, 6}) == 32 && rt::sum(Vec<int, 3>{1, 2, 3}) == 6);
static_assert(std::is_same_v<rt::Transposed<Mat36d>::element_extents, extents<6, 3>>);
static_assert(std::is_same_v<decltype(rt::norm(Vec<float, 2>{})), float>);

template <class T, std::size_t... Es> static void show(const char* label, const Item<T, Es...>& item)
{
    std::printf("%s:", label);
    for (std::size_t k = 0; k < item.size(); ++k) std::printf(" %.12g", item.data()[k] + 0.0);
    std::printf("\n");
}

static void show(const char* label, double value) { std::printf("%s: %.12g\n", label, value); }

static const SampleIndex i = SampleIndex::make(2);

static void reductions()
{
    Array<double, 3> vectors(4);
    auto v = vectors.hostView();
    v[SampleIndex::make(0)] = Vec3d{100, 100, 100};
    v[i] = Vec3d{2, -6, 3};
    const auto constant = v.as_const();
    const auto readOnly = v.as_readonly();
    show("sum", rt::sum(v[i]));
    show("dot with an item", rt::dot(v[i], Vec3d{1, 2, 4}));
    show("dot of const and read-only views", rt::dot(constant[i], readOnly[i]));
    show("squaredNorm", rt::squaredNorm(v[i]));
    show("norm", rt::norm(v[i]));
    show("cubedNorm", rt::cubedNorm(v[i]));
    show("rNorm", rt::rNorm(v[i]));
    show("rSquaredNorm", rt::rSquaredNorm(v[i]));
    show("rCubedNorm", rt::rCubedNorm(v[i]));
    show("maxNorm", rt::maxNorm(v[i]));
    std::printf("isFinite: %d %d %d\n", rt::isFinite(v[i]), rt::isFinite(Vec3d{1, INFINITY, 2}),
                rt::isFinite(Vec3d{1, 2, NAN}));
    show("rNorm of zero", rt::rNorm(Vec3d::Zeros()));
    show("length 1", rt::norm(Item<double, 1>(-4.0)));
    show("integer maxNorm", rt::maxNorm(Vec<int, 3>{3, -9, 4}));
    show("sums ascend", rt::sum(Vec4d{1e16, 1, -1e16, 1}));
    show("so do dots", rt::dot(Vec4d{1, 1e16, -1e16, 2}, Vec4d::Ones()));
    show("float stays float", rt::sum(Vec<float, 3>{1e8f, 1, -1e8f}));
}

static void products()
{
    Array<double, 2, 3> wide(4);
    Array<double, 3, 2> tall(4);
    Array<double, 2, 2> square(4);
    Array<double, 2> pair(4);
    auto w = wide.hostView();
    auto t = tall.hostView();
    auto s = square.hostView();
    auto p = pair.hostView();
    const Vec3d x{1, -1, 2};

    rt::store(w[i], Mat<double, 2, 3>{1, 2, 3, 4, 5, 6}), show("store", w[i].get());
    rt::store(t[i], rt::transposed(w[i])), show("store transposed", t[i].get());
    show("transposed at(2, 1)", rt::transposed(w[i]).at(2, 1));
    show("matDot", rt::matDot(w[i], rt::transposed(t[i])));

    rt::matVec(p[i], w[i], x), show("matVec", p[i].get());
    rt::matVecAdd(p[i], w[i], Vec3d::Ones()), show("matVecAdd", p[i].get());
    rt::matVecSub(p[i], rt::transposed(t[i]), x), show("matVecSub", p[i].get());
    Vec3d back;
    rt::matVecItems(back, t[i].get(), p[i].get()), show("matVecItems into an item", back);
    rt::store(p[SampleIndex::make(3)], p[i]), show("between samples", p[SampleIndex::make(3)].get());

    rt::matMat(s[i], w[i], t[i]), show("matMat", s[i].get());
    rt::matMatAdd(s[i], Mat<double, 2, 1>{1, 2}, Mat<double, 1, 2>{10, 20}), show("matMatAdd", s[i].get());
    rt::matMatSub(s[i], w[i], rt::transposed(w[i])), show("matMatSub", s[i].get());

    Item<double, 1> total(1e16);
    rt::matVecAdd(total, Mat<double, 1, 2>{1, 1}, Vec<double, 2>{1, 1});
    show("the product is summed before it is added", total(0) - 1e16);
    Vec<int, 2> whole;
    rt::matVec(whole, Mat<int, 2, 2>{1, 2, 3, 4}, Vec<int, 2>{5, 6}), show("integers", whole);
}

static void longRows()
{
    Array<double, 16, 144> matrices(3);
    Array<double, 144> vectors(3);
    Array<double, 16> results(3);
    auto m = matrices.hostView();
    auto v = vectors.hostView();
    auto y = results.hostView();
    for (std::size_t k = 0; k < 144; ++k) {
        v[i].at(k) = double(k % 7) - 3;
        for (std::size_t r = 0; r < 16; ++r) m[i].at(r, k) = double((r * 5 + k) % 11) / 4;
    }
    rt::matVec(y[i], m[i], v[i]), show("16 by 144", y[i].get());
    show("its matDot", rt::matDot(m[i], m[i]));
}

int main()
{
    reductions();
    products();
    longRows();
}
