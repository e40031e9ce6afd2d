// Random streams. Keys, integers and uniform draws are exact; the rest allows for the math library.
#include <aether/aether.h>

#include <cinttypes>
#include <cstdio>

using namespace aether;
using random::Generator;

static_assert(std::is_trivially_copyable_v<Generator> && sizeof(Generator) == 8);
static_assert(Generator(7).key() == Generator(7, 0).key() && Generator(7).substream(1).key() != Generator(7).key());
static_assert(random::LowerTriangular<double, 4>::rows == 4 && random::LowerTriangular<double, 4>::packedSize == 10);

static SampleIndex sample(std::size_t n) { return SampleIndex::make(n); }

// Prints samples 0 and 1000 and the index-free draw of a three-component distribution.
template <class Draw> static void show(const char* label, const char* format, const Draw& d)
{
    static_assert(aether_expression<Draw> && std::is_same_v<typename Draw::element_extents, extents<3>>);
    const auto row = [&](const char* which, double a, double b, double c) {
        std::printf("%s, %s:", label, which);
        for (double value : {a, b, c}) std::printf(format, value);
        std::printf("\n");
    };
    row("sample 0", d.template eval<0>(sample(0)), d.template eval<1>(sample(0)), d.template eval<2>(sample(0)));
    row("sample 1000", d.template get<0>(sample(1000)), d.template get<1>(1000u), d.template get<2>(1000u));
    row("index-free", d.template get<0>(), d.template get<1>(), d.template get<2>());
}

static void keys()
{
    const auto key = [](const char* label, Generator g) { std::printf("key of %s: %016" PRIx64 "\n", label, g.key()); };
    key("seed 0", Generator(0));
    key("seed 42", Generator(42));
    key("seed(42)", random::seed(42));
    key("seed 42, stream 1", Generator(42, 1));
    key("substream 0", Generator(42).substream(0));
    key("substream 7", Generator(42).substream(7));
    key("substream 7 of substream 0", Generator(42).substream(0).substream(7));
    key("the default seed", Generator(random::DEFAULT_SEED));
}

static void exactStreams()
{
    const Generator g(42);
    show("uniform double", " %.17g", g.uniform<double, 3>(0, 1));
    show("uniform float", " %.9g", g.uniform<float, 3>(0, 1));
    show("uniform ranges", " %.17g", g.uniform<double, 3>(Vec3d{-1, 10, 5}, Vec3d{1, 14, 5}));
    show("die", " %.0f", g.uniformInt<int, 3>(1, 6));
    show("signed byte", " %.0f", g.uniformInt<std::int8_t, 3>(-128, 127));
    show("whole uint32", " %.0f", g.uniformInt<std::uint32_t, 3>(0, UINT32_MAX));
    show("int64", " %.0f", g.uniformInt<std::int64_t, 3>(-1'000'000'000'000, 1'000'000'000'000));
    show("bernoulli", " %.0f", g.bernoulli<double, 3>(0.5));
    show("bernoulli rates", " %.0f", g.bernoulli<float, 3>(Vec<float, 3>{0, 0.5, 1}));
    show("free uniform", " %.17g", random::uniform<double, 3>(0, 1));

    const auto u = g.uniform<double, 3>(0, 1);
    std::printf("sample 4000000000: %.17g\n", u.get<2>(4'000'000'000u));
    std::printf("only the global index counts: %d\n", u.eval<0>(SampleIndex::make(8, 31, 32)) == u.get<0>(1000u));
    std::printf("the dimension does not count: %d\n", g.uniform<double, 40>(0, 1).get<2>(5u) == u.get<2>(5u));
    const Vec3d item = u;
    std::printf("an item takes sample 0: %d\n", item(1) == u.get<1>(0u));

    std::uint64_t hash = 0;
    const auto f = g.uniform<float, 3>(0, 1);
    const auto n = g.uniformInt<std::uint64_t, 3>(0, 999'999'999'999);
    for (offset_t s = 0; s < 10000; ++s)
        hash = hash * 1099511628211u + std::uint64_t(u.get<0>(s) * 0x1p33) + std::uint64_t(f.get<1>(s) * 0x1p24f) +
               n.get<2>(s);
    std::printf("hash of 10000 samples: %016" PRIx64 "\n", hash);
}

static void transformedStreams()
{
    const Generator g(42);
    show("normal", " %.10f", g.normal<double, 3>(0, 1));
    show("normal float", " %.3f", g.normal<float, 3>(0, 1));
    show("normal per component", " %.9f", g.normal<double, 3>(Vec3d{10, 20, 30}, Vec3d{2, 0, -1}));
    show("lognormal", " %.10f", g.lognormal<double, 3>(0.5, 0.25));
    show("lognormal per component", " %.10f", g.lognormal<double, 3>(Vec3d{0, 1, -1}, Vec3d{1, 0, 0.5}));
    show("exponential", " %.10f", g.exponential<double, 3>(2));
    show("exponential float", " %.3f", g.exponential<float, 3>(Vec<float, 3>{1, 2, 4}));

    const double covariance[3][3] = {{4, 99, 99}, {2, 10, 99}, {-2, 5, 6}}; // the upper part is not read
    const random::LowerTriangular<double, 3> factor = random::cholesky(covariance);
    std::printf("packed factor:");
    for (double value : factor.data) std::printf(" %g", value);
    std::printf("; at(2, 1) is %g\n", factor.at(2, 1));
    const Vec3d mean{1, 2, 3};
    show("multivariate", " %.9f", g.multivariateNormal(mean, factor));

    const Generator usual(random::DEFAULT_SEED);
    const auto same = [](const auto& a, const auto& b) { return int(a.template get<1>(9u) == b.template get<1>(9u)); };
    std::printf("free functions use the default seed: %d %d %d %d %d %d\n",
                same(random::normal<double, 2>(0, 1), usual.normal<double, 2>(0, 1)),
                same(random::lognormal<float, 2>(0, 1), usual.lognormal<float, 2>(0, 1)),
                same(random::exponential<double, 2>(1), usual.exponential<double, 2>(1)),
                same(random::bernoulli<double, 2>(0.5), usual.bernoulli<double, 2>(0.5)),
                same(random::uniformInt<long, 2>(0, 1 << 30), usual.uniformInt<long, 2>(0, 1 << 30)),
                same(random::multivariateNormal(mean, factor), usual.multivariateNormal(mean, factor)));
}

static void fills()
{
    constexpr std::size_t n = 1003;
    Array<double, 3> first(n), second(n);
    auto a = first.hostView(), b = second.hostView();
    const auto draw = Generator(5, 2).normal<double, 3>(0, 1); // outlives its generator
    const auto compare = [&](const char* label) {
        std::size_t different = 0;
        for (std::size_t s = 0; s < n; ++s) {
            different += a(0, s) != b(0, s) || a(1, s) != b(1, s) || a(2, s) != b(2, s);
            b[sample(s)] = 0.0;
        }
        std::printf("%s: %zu samples differ\n", label, different);
    };
    for (std::size_t s = 0; s < n; ++s) a[sample(s)] = draw;
#pragma omp parallel for num_threads(3)
    for (std::size_t s = 0; s < n; ++s) b[sample(n - 1 - s)] = draw;
    compare("threads, backwards");
    packetEval(b, draw);
    compare("packets");
    packetEvalParallel(b, 2.0 * draw - a);
    compare("packets, in an expression");

    double sum = 0, squares = 0;
    for (std::size_t s = 0; s < n; ++s) {
        b[sample(s)] = a + 0.5 * Generator(5, 3).uniform<double, 3>(-1, 1);
        sum += b[sample(s)].get().sum(), squares += b[sample(s)].get().squaredNorm();
    }
    std::printf("mean %.9f, mean square %.9f\n", sum / (3 * n), squares / (3 * n));
}

int main()
{
    keys();
    exactStreams();
    transformedStreams();
    fills();
}
