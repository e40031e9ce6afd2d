// Accumulation planes, atomic helpers and keyed runs. Every sum here is exact or rounds in one known way.
static int commits = 0;
#define AETHER_RUN_COMMIT_HOOK(run) __atomic_fetch_add(&commits, (run) ? 1 : 1000, __ATOMIC_RELAXED)
#include <aether/aether.h>

#include <cstdio>

using namespace aether;
namespace run = accum::run;

using Compensated = AccumPlane<double>;
using Serial = accum::Plane<double, 3, accum::Serialized>;
static_assert(std::is_same_v<Compensated, accum::Plane<double, 3, accum::CompensatedAtomic>>);
static_assert(std::is_same_v<Compensated::ViewT, AccumPlaneView<double>> &&
              std::is_trivially_copyable_v<Compensated::ViewT>);
static_assert(std::is_same_v<accum::DefaultPolicyT<double>, Compensated::PolicyT> && Compensated::VecDims == 3);
static_assert(Compensated::concurrentSafe && Compensated::hasCompanionLane && !Serial::concurrentSafe);
static_assert(!accum::PolicyTraits<accum::Serialized>::hasCompanionLane && !std::is_copy_constructible_v<Serial>);

static SampleIndex at(std::size_t n) { return SampleIndex::make(n); }
static void show(const char* label, const Vec3d& v) { std::printf("%s: %.17g %.17g %.17g\n", label, v(0), v(1), v(2)); }

template <class T> static auto viewOf(std::vector<T>& v)
{
    return make_view<T, dyn>(v.data(), Device(kDLCPU), v.size());
}

template <class T> static void show(const char* label, const std::vector<T>& values)
{
    std::printf("%s:", label);
    for (T value : values) std::printf(" %.17g", double(value));
    std::printf("\n");
}

template <class PlaneT> static void plane(const char* name)
{
    PlaneT owner(5);
    owner.zeroHost();
    owner.upload(), owner.download();
    auto p = owner.hostView();
    std::printf("%s: %zu samples, view of %u, companion of %zu and %u, zero bytes %d\n", name, owner.samples(),
                unsigned(p.size()), std::size_t(owner.compArray().samples()), unsigned(p.compView().samples()),
                PlaneT::zeroIsAllZeroBytes());

    p[at(1)] += Vec3d{1e16, 1, 0.5};
    p[at(1)].accumulate(Vec3d{1, 1e100, 0.25}) += Vec3d{-1e16, -1e100, 0.125};
    show("cancellation", p[at(1)].delivered());
    show("value lanes", Vec3d{p.valueView()(0, 1), p.valueView()(1, 1), owner.valueArray().hostView()(2, 1)});
    if constexpr (PlaneT::hasCompanionLane)
        show("companion lanes", Vec3d{p.compView()(0, 1), p.compView()(1, 1), p.compView()(2, 1)});

    Array<double, 3> terms(5);
    auto t = terms.hostView();
    for (std::size_t s = 0; s < 5; ++s) t[at(s)] = Vec3d{s, 10 * s, 100 * s};
    p.accumulate(at(4), 2.0 * t + Vec3d::Ones()); // the term is read at sample 4 too
    p[at(4)] += Vec<float, 3>{0.5, 0.5, 0.5};
    p.deliver(t, at(4));
    show("delivered into a view", t[at(4)].get());
    p[at(1)].zero();
    show("zeroed", p.delivered(at(1)));
    PlaneT moved = std::move(owner);
    show("its neighbour, after a move", moved.deviceView().delivered(at(4)));
    p.zero(at(4));
    show("zeroed through the old view", moved.hostView().delivered(at(4)));
}

static void atomics()
{
    double slot = -5;
    const double first = accum::atomic::minAbsReal(&slot, 3), second = accum::atomic::minAbsReal(&slot, -4);
    std::printf("minAbsReal returned %g and %g, left %g\n", first, second, slot);
    int top = 2;
    const int lower = accum::atomic::maxInt(&top, -7), higher = accum::atomic::maxInt(&top, 9);
    std::printf("maxInt returned %d and %d, left %d\n", lower, higher, top);

    std::vector<double> nearest{1e9, -1e9};
    std::vector<int> largest{-100, -100};
    bool flags[3] = {false, false, true};
    auto n = viewOf(nearest);
    const auto l = viewOf(largest);
    auto f = make_view<bool, dyn>(flags, Device(kDLCPU), 3);
#pragma omp parallel for num_threads(4)
    for (int k = 0; k < 10000; ++k) {
        accum::atomic::minAbsReal(n, at(k % 2), k - 5000.25);
        accum::atomic::maxInt(l, at(k % 2), k * 7 % 1000);
        accum::atomic::orBool(f, at(k % 3), k == 4000);
    }
    show("nearest", nearest), show("largest", largest);
    std::printf("flags: %d %d %d", flags[0], flags[1], flags[2]);
    accum::atomic::orBool(flags, true);
    std::printf(", then %d\n", flags[0]);

    std::vector<double> value{0}, companion{0};
    auto v = viewOf(value), c = viewOf(companion);
    for (double term : {0x1p60, 3.0, 4.0}) accum::atomic::compensatedSum(v, c, at(0), term);
    show("compensatedSum value", value), show("compensatedSum companion", companion);
}

static void runs()
{
    std::vector<double> bins(3), residuals(3);
    auto b = viewOf(bins), r = viewOf(residuals);
    run::Open<double> open = run::open(b);
    for (double term : {1e16, 1.0, -1e16}) run::addSorted(b, at(0), term, open);
    show("while the run is open", bins);
    run::addSorted(b, at(2), 5, open);
    show("after the slot changes", bins);
    run::addTested(b, at(0), 0.5f, open);
    run::close(open), run::close(open);
    show("closed", bins);
    std::printf("commits: %d\n", std::exchange(commits, 0));

    for (std::size_t lane = 0; lane < 12; ++lane) run::add<4>(b, at(lane / 4), lane, at(lane), open);
    run::close(open);
    show("aligned runs", bins);
    std::printf("commits: %d\n", std::exchange(commits, 0));

    bins.assign({0x1p60, 0, 0x1p60});
    for (std::size_t lane = 0; lane < 4; ++lane) run::addCompensated<2>(b, r, at(0), 1.5, at(lane), open);
    for (double term : {0x1p60, 3.0}) run::addTestedCompensated(b, r, at(1), term, open);
    run::addSortedCompensated(b, r, at(2), -7, open);
    run::close(open);
    show("compensated targets", bins), show("their companions", residuals);

    std::vector<float> histogram(4);
    std::vector<int> counts(4);
    auto h = viewOf(histogram);
    auto c = viewOf(counts);
#pragma omp parallel num_threads(4)
    {
        auto weights = run::open(h);
        auto tally = run::open(c);
#pragma omp for
        for (int k = 0; k < 40000; ++k) {
            run::addTested(h, at(k / 3 % 4), 0.25, weights);
            run::addSorted(c, at(k / 11000), 1, tally);
        }
        run::close(weights), run::close(tally);
    }
    show("float, from four threads", histogram), show("int, from four threads", counts);
}

int main()
{
    plane<Compensated>("compensated");
    plane<Serial>("serialized");
    atomics();
    runs();
}
