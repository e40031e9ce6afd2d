// Statements, loops and sums beside plain OpenMP loops over raw pointers. The target is 1.1 times their time.
// Usage: loops_bench [SAMPLES...]
#include "measure.h"

#include <aether/aether.h>
#include <aether/batch.h>

#include <array>

using namespace aether;

namespace {

// The columns as a program without the library would have them.
struct Raw {
    size_t samples;
    size_t pitch;
    double* v;
    const double* f;
    const double* mass;
};

// Each peer comes serial and threaded, so that a loop need not pay for a team that it does not use.
#define PRAGMA(text) _Pragma(#text)
#define PEERS(kind, construct)                                                                                         \
    [[gnu::noinline]] void kickBySample##kind(Raw raw, double step)                                                    \
    {                                                                                                                  \
        double* __restrict v = raw.v;                                                                                  \
        const double* __restrict f = raw.f;                                                                            \
        const size_t pitch = raw.pitch;                                                                                \
        PRAGMA(omp construct)                                                                                          \
        for (size_t k = 0; k < raw.samples; ++k) {                                                                     \
            v[k] += step * f[k];                                                                                       \
            v[k + pitch] += step * f[k + pitch];                                                                       \
            v[k + 2 * pitch] += step * f[k + 2 * pitch];                                                               \
        }                                                                                                              \
    }                                                                                                                  \
    [[gnu::noinline]] void kickFlat##kind(Raw raw, double step)                                                        \
    {                                                                                                                  \
        double* __restrict v = raw.v;                                                                                  \
        const double* __restrict f = raw.f;                                                                            \
        const size_t elements = 2 * raw.pitch + raw.samples;                                                           \
        PRAGMA(omp construct)                                                                                          \
        for (size_t k = 0; k < elements; ++k) v[k] += step * f[k];                                                     \
    }                                                                                                                  \
    [[gnu::noinline]] double kinetic##kind(Raw raw)                                                                    \
    {                                                                                                                  \
        const double* x = raw.v;                                                                                       \
        const double* y = x + raw.pitch;                                                                               \
        const double* z = y + raw.pitch;                                                                               \
        const double* mass = raw.mass;                                                                                 \
        double sum = 0;                                                                                                \
        PRAGMA(omp construct reduction(+ : sum))                                                                       \
        for (size_t k = 0; k < raw.samples; ++k) sum += 0.5 * mass[k] * (x[k] * x[k] + y[k] * y[k] + z[k] * z[k]);     \
        return sum;                                                                                                    \
    }
PEERS(Serial, simd)
PEERS(Threaded, parallel for simd)

// The best of several turns, taken in rotation so that a noisy spell hurts all alike.
template <class... Bodies> std::array<double, sizeof...(Bodies)> bestOf(const Bodies&... bodies)
{
    std::array<double, sizeof...(Bodies)> best{bench::seconds(bodies)...};
    for (int turn = 1; turn < 7; ++turn) {
        const std::array<double, sizeof...(Bodies)> times{bench::seconds(bodies)...};
        for (size_t k = 0; k < best.size(); ++k) best[k] = std::min(best[k], times[k]);
    }
    return best;
}

void report(const char* name, size_t samples, double ours, double peer)
{
    std::printf("%-24s %8zu samples: %10.3f us, %.2f of the best plain loop\n", name, samples, ours * 1e6, ours / peer);
}

void measure(size_t samples, bool isTimed)
{
    Batch atoms({column<double, 3>("v"), column<double, 3>("f"), column<double>("mass")});
    atoms.resize(samples);
    const auto v = atoms.view<double, 3>("v");
    const auto f = atoms.view<double, 3>("f");
    const auto mass = atoms.view<double>("mass");
    const Raw raw{samples, atoms.capacity(), v.data(), f.data(), mass.data()};
    const SampleRange owned = atoms.owned();
    fill(f, Vec3d(1, 2, 3));
    fill(mass, 2);

    volatile double opaqueStep = 0.25;
    const double step = opaqueStep;
    volatile double energy = 0;
    const auto statement = [&] { v += step * f; };
    const auto loop = [&] {
        forEach(
            owned, AETHER_LAMBDA(SampleIndex i) { v[i] += step * f[i]; });
    };
    const auto reduction = [&] { energy = reduce<double>(Reduce::Sum, 0.5 * mass * v.squaredNorm()); };
    const auto sum = [&] {
        energy = sumOver(
            owned, AETHER_LAMBDA(SampleIndex i) { return 0.5 * mass[i] * v[i].squaredNorm(); });
    };

    statement();
    loop();
    kickBySampleThreaded(raw, step);
    kickFlatSerial(raw, step);
    const double expected = 14.0 * static_cast<double>(samples);
    bench::verify(kineticThreaded(raw) == expected, "kick");
    reduction();
    bench::verify(energy == expected, "reduce");
    energy = 0;
    sum();
    bench::verify(energy == expected, "sumOver");
    if (!isTimed) return;

    const auto kicks = bestOf(
        statement, loop, [&] { kickBySampleSerial(raw, step); }, [&] { kickFlatSerial(raw, step); },
        [&] { kickBySampleThreaded(raw, step); }, [&] { kickFlatThreaded(raw, step); });
    const double plainKick = *std::min_element(kicks.begin() + 2, kicks.end());
    report("v += s * f", samples, kicks[0], plainKick);
    report("the same in forEach", samples, kicks[1], plainKick);

    const auto sums = bestOf(
        reduction, sum, [&] { energy = kineticSerial(raw); }, [&] { energy = kineticThreaded(raw); });
    const double plainSum = std::min(sums[2], sums[3]);
    report("kinetic energy by reduce", samples, sums[0], plainSum);
    report("the same by sumOver", samples, sums[1], plainSum);
}

} // namespace

// With no sizes, it only checks the results.
int main(int argc, char** argv)
{
    if (argc == 1) measure(40001, false);
    for (int k = 1; k < argc; ++k) measure(std::strtoul(argv[k], nullptr, 10), true);
}
