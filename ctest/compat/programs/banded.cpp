// Banded numbers: the stored word, arithmetic in Band, and their place in views and expressions.
// Words are printed only where no rounding is involved; computed values are cut to 12 digits.
#include <aether/aether.h>
#include <aether/banded/banded.h>
#include <aether/dtype/Format.h>

#include <cmath>
#include <cstdio>
#include <limits>
#include <type_traits>

using namespace aether;
using banded::Band;
using Real = banded::BandedReal;
using Limits = std::numeric_limits<Real>;

constexpr double infinity = std::numeric_limits<double>::infinity();
constexpr double notANumber = std::numeric_limits<double>::quiet_NaN();

static void word(const char* label, std::uint64_t bits)
{
    std::printf("%s: %016llx\n", label, static_cast<unsigned long long>(bits));
}

static void word(const char* label, Real x) { word(label, x.toBits()); }

static void show(const char* label, Real x)
{
    if (x.isNan())
        std::printf("%s: nan\n", label);
    else
        std::printf("%s: %.12g\n", label, x.toDouble());
}

template <std::size_t N> static void show(const char* label, const Item<Real, N>& item)
{
    std::printf("%s:", label);
    for (std::size_t k = 0; k < N; ++k) std::printf(" %.12g", item(k).toDouble());
    std::printf("\n");
}

template <class A, class B>
concept Adds = requires(A a, B b) { a + b; };
template <class A, class B>
concept Orders = requires(A a, B b) { a < b; };

static void types()
{
    static_assert(sizeof(Real) == 8 && alignof(Real) == 8 && std::is_trivial_v<Real>);
    static_assert(sizeof(Band) == 12 && std::is_trivial_v<Band> && Band::certifiedBits == 53);
    static_assert(std::is_same_v<decltype(Real() * Real()), Band> && std::is_same_v<working_type_t<Real>, Band>);
    static_assert(std::is_convertible_v<Real, Band> && std::is_convertible_v<Band, Real>);
    static_assert(!std::is_convertible_v<double, Real> && !std::is_constructible_v<double, Real>);
    static_assert(Adds<Real, Band> && !Adds<Band, double> && !Adds<Real, float> && !Adds<Band, banded::Ff2>);
    static_assert(Orders<Real, Real> && Orders<Band, Real>);
    static_assert(std::is_same_v<banded::BandedDemandT<45, Real>, banded::Ff2>);
    static_assert(codec_of<banded::BandCell8>() == Codec::BandCell8 && codec_of<double>() == Codec::None);
    std::printf("dtype: %s\n", to_string(dtype_of<Real>(), codec_of<Real>()).c_str());
}

static void storage()
{
    word("0", Real(0.0));
    word("1", Real(1.0));
    word("-2.5", Real(-2.5));
    word("0.1", Real(0.1));
    word("-pi", Real::fromDouble(-3.141592653589793));
    word("2^-94", Real(0x1p-94));
    word("just under 2^126", Real(0x1.fffffffffffffp125));
    word("inf", Real(infinity));
    word("-inf", Real(-infinity));
    word("nan", Real(notANumber));
    word("1 + 2^-55", Real(Band{1.0f, 0x1p-55f, 0.0f}));
    word("1.5 - 2^-55", Real(Band{1.5f, -0x1p-55f, 0.0f}));
    word("1 - 2^-40", Real(Band{1.0f, -0x1p-40f, 0.0f}));
    word("negative zero", Real(Band{-0.0f, 0.0f, 0.0f}));
    std::printf("read back: %a\n", Real::fromBits(0x3dccccccccccccd0).toDouble());

    for (double outside : {0x1p126, 0x1p-95}) {
        try {
            word("accepted", Real(outside));
        } catch (const Error&) {
            std::printf("%a: refused\n", outside);
        }
    }

    word("min", Limits::min());
    word("max", Limits::max());
    word("epsilon", Limits::epsilon());
    std::printf("digits %d, exponents %d to %d\n", Limits::digits, Limits::min_exponent, Limits::max_exponent);

    const auto wide = banded::detail::cell8FromDouble(1e300, 0, true);
    word("1e300 escaped", wide.w);
    std::printf("read back: %a\n", banded::detail::doubleFromCell8(wide, 0, true));
    word("0.1 at bias 3", banded::detail::cell8FromDouble(0.1, 3).w);

    const banded::BandPair pair = banded::bandPairFromDouble(0.1);
    std::printf("pair: %a %a\n", pair.hi, pair.lo);
    const banded::BandCell cell = banded::detail::cellFromBand(Band{-48.0f, 0x1p-22f, 0x1p-50f});
    std::printf("cell: %a %a %a %d\n", cell.hi, cell.lo, cell.tail, cell.bias);
}

static void comparisons()
{
    const Real one(1.0), next = Real::fromBits(one.toBits() + 1), nan(notANumber);
    const Real zero(0.0), negativeZero = Real::fromBits(1ull << 63);
    std::printf("1 < next: %d, as doubles: %d\n", one < next, one.toDouble() < next.toDouble());
    std::printf("-2 < -1: %d\n", Real(-2.0) < Real(-1.0));
    std::printf("zeros equal: %d, their cells: %d\n", zero == negativeZero, zero.cell() == negativeZero.cell());
    std::printf("nan == nan: %d, nan != nan: %d, nan <= 1: %d\n", nan == nan, nan != nan, nan <= one);
}

static void arithmetic()
{
    const Real a(0.7), b(-3.25), zero(0.0), inf(infinity);
    show("(a - b) * a / b", (a - b) * a / b);
    Real total = a;
    total += b;
    total *= -a;
    show("compound", total);
    show("a / 0", a / zero);
    show("b * inf", b * inf);
    show("inf - inf", inf - inf);

    show("sqrt", math::sqrt(a));
    show("rsqrtCube", math::rsqrtCube(a));
    show("cbrt", math::cbrt(b));
    show("hypot", math::hypot(a, b));
    show("exp", math::exp(b));
    show("log", math::log(a));
    show("pow", math::pow(a, b));
    show("sin", math::sin(b));
    show("acos", math::acos(a));
    show("atan2", math::atan2(a, b));
    show("fma", math::fma(a, b, a));
    show("sqrt(b)", math::sqrt(b));
    show("log(0)", math::log(zero));
    word("floor", math::floor(b));
    word("round(2.5)", math::round(Real(2.5)));
    word("fmod", math::fmod(b, a));
    word("fmax with nan", math::fmax(Real(notANumber), a));

    banded::BandAccum sum;
    for (int k = 1; k <= 20; ++k) sum.addTerm(Real(1.0) / Real(double(k)));
    show("harmonic sum", sum.toBandedReal());

    const banded::Ff2 medium = a.band();
    const banded::Ff1 narrow = a.band();
    std::printf("Ff2 %.10g, Ff1 %.5g\n", sqrt(medium * medium + medium).toDouble(), (narrow * narrow).toDouble());
}

static void expressions()
{
    Array<Real, 3> positions(2);
    auto x = positions.hostView();
    const Item<Real, 3> u{1.0, 2.0, 2.0}, w{0.5, -0.25, 4.0};
    const auto first = SampleIndex::make(0), second = SampleIndex::make(1);
    x[first] = u + Real(3.0) * w;
    x[second] = Real(0.125);
    x[second] += u.cross(w);
    show("sample 0", x[first].get());
    show("sample 1", x[second].get());
    static_assert(std::is_same_v<decltype(u.dot(w)), Real>);
    show("dot", u.dot(w));
    show("norm", w.norm());
    show("maxNorm", w.maxNorm());
    show("unit", Item<Real, 3>(u.unitVector()));

    DLManagedTensorVersioned* tensor = interop::toDLPack(x);
    std::printf("exported as code %d, %d bits\n", tensor->dl_tensor.dtype.code, tensor->dl_tensor.dtype.bits);
    tensor->deleter(tensor);
}

int main()
{
    types();
    storage();
    comparisons();
    arithmetic();
    expressions();
}
