// Code that only computes. It is linked without the library, once as it is and once with -ffast-math.
#define AETHER_HOST_VECTOR_MATH
#define AETHER_RUN_COUNT_COMMITS
#include <aether/aether.h>
#include <aether/banded/banded.h>

#include <cstdio>

using namespace aether;

namespace {

// The optimiser cannot know it.
double hidden(double value)
{
    const volatile double copy = value;
    return copy;
}

double compensatedOne()
{
    double sums[2] = {};
    using Store = AccumPlaneView<double, 1>::StoreViewT;
    const Store::mapping_type map(extents<1, dyn>(1), {1, 1});
    const AccumPlaneView<double, 1> plane(Store(sums, map, Device()), Store(sums + 1, map, Device()));
    for (const double term : {1e16, 1.0, -1e16}) plane[SampleIndex{}] += Item<double, 1>(hidden(term));
    return plane.delivered(SampleIndex{})(0);
}

double gatheredOne()
{
    double sum = 0;
    const ScalarView<double> target(&sum, layout_right::mapping(extents<dyn>(1)), Device());
    auto open = accum::run::open(target);
    for (const double term : {1e16, 1.0, -1e16}) accum::run::addSorted(target, SampleIndex{}, hidden(term), open);
    accum::run::close(open);
    return sum;
}

} // namespace

int main()
{
    const auto sample = static_cast<offset_t>(hidden(1000));
    const Mat33d matrix{hidden(2), 1, 0, 1, 2, 0, 0, 0, 5};
    const banded::BandedReal third = banded::BandedReal(hidden(1)) / banded::BandedReal(3.0);
    const struct {
        const char* name;
        double got, wanted, tolerance;
    } checks[] = {
        {"plane", compensatedOne(), 1, 0},
        {"run", gatheredOne(), 1, 0},
        {"commits", static_cast<double>(aether_run_commits[0]), 1, 0},
        {"uniform", random::Generator(42).uniform<double, 3>(0, 1).get<2>(sample), 0.20670767512638122, 0},
        {"normal", random::Generator(42).normal<double, 3>(0, 1).get<2>(sample), 1.1991115463, 1e-10},
        {"exp", math::exp(hidden(2.5)), 12.182493960703473, 2e-15},
        {"floor", math::floor(hidden(2.5)), 2, 0},
        {"det", linalg::det(matrix), 15, 1e-14},
        {"eigh", linalg::eigh(matrix).w[1], 3, 1e-14},
        {"rt", rt::matDot(matrix, matrix), 35, 0},
        {"banded", banded::BandedReal(math::log(math::exp(third))).toDouble(), 1.0 / 3, 0},
    };
    int failures = 0;
    for (const auto& check : checks) {
        if (std::abs(check.got - check.wanted) <= check.tolerance) continue;
        std::printf("%s gave %.17g, not %.17g\n", check.name, check.got, check.wanted);
        ++failures;
    }
    return failures;
}
