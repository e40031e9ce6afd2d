// Particles in a harmonic well, kicked by noise. A C++ compiler makes it run on the host, and nvcc on a GPU.
#include <aether/aether.h>
#include <aether/batch.h>

#include <cstdio>

using namespace aether;

int main()
try {
    const Device device(AETHER_DEVICE_COMPILER ? kDLCUDA : kDLCPU);
    Batch atoms({column<double, 3>("x"), column<double, 3>("v"), column<double>("mass"), column<int64_t>("id")},
                device);
    atoms.resize(1500);
    const auto x = atoms.view<double, 3>("x");
    const auto v = atoms.view<double, 3>("v");
    const auto mass = atoms.view<double>("mass");
    const auto id = atoms.view<int64_t>("id");

    const random::Generator rng(2026);
    forEach(
        atoms, AETHER_LAMBDA(SampleIndex i) { id[i] = 5000000000 + i.global(); });
    x = rng.uniform<double, 3>(-1, 1).byId(id);
    mass = select(x.norm() < 1, 2.0, 1.0);

    const double dt = 0.05;
    for (int step = 1; step <= 20; ++step) {
        const auto noise = rng.substream(step).normal<double, 3>(0, 1).byId(id);
        v += sqrt(2 * dt / mass) * noise - dt * (x / mass + v);
        forEach(
            atoms, AETHER_LAMBDA(SampleIndex i) { x[i] += dt * v[i]; });
        // A particle's noise does not depend on its place in the batch.
        if (step == 10) atoms.sortBy("mass");
    }

    const double kinetic = sumOver(
        atoms, AETHER_LAMBDA(SampleIndex i) { return 0.5 * mass[i] * v[i].squaredNorm(); });
    const double temperature = 2 * kinetic / (3.0 * static_cast<double>(atoms.samples()));
    const Vec3d momentum = reduce<Vec3d>(Reduce::Sum, mass * v);
    atoms.keep(x.norm() < 1);
    std::printf("temperature %.10f, momentum %.8f, %zu inside\n", temperature, momentum.norm(), atoms.samples());
    return temperature > 0.7 && temperature < 1 ? 0 : 1;
} catch (const Error& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
}
