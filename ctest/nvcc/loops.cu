// Loops, statements and reductions as kernels, beside the same source on the host.
#include "verdicts.h"

#include "../simulator/report.h"

#include <aether/domain.h>

#include <dlfcn.h>

using namespace aether;

using Vectors = Array<double, 3>::ViewT;

// What a program would write without the loops: over views, and over raw pointers.
__global__ void kickViews(Vectors v, Vectors f, double step)
{
    const SampleIndex i = SampleIndex::make(threadIdx.x, blockIdx.x, blockDim.x);
    if (i.global() < v.samples()) v[i] += step * f;
}

__global__ void kickPointers(double* v, const double* f, double step, unsigned samples, unsigned pitch)
{
    const unsigned k = blockIdx.x * blockDim.x + threadIdx.x;
    if (k >= samples) return;
    for (unsigned c = 0; c < 3; ++c) v[c * pitch + k] += step * f[c * pitch + k];
}

constexpr size_t kSamples = 2100;
constexpr Device kGpu(kDLCUDA);

Batch particles(Device device, When when = {})
{
    Batch atoms({column<double, 3>("v"), column<double, 3>("f"), column<int64_t>("id")}, device);
    atoms.resize(kSamples, when);
    const auto id = atoms.view<int64_t>("id");
    forEach(
        atoms.owned(), AETHER_LAMBDA(size_t k) { id[k] = k << 33; }, when);
    assign(atoms.view<double, 3>("f"), random::uniform<double, 3>(0, 1).byId(id), when);
    fill(atoms.view<double, 3>("v"), Vec3d(1, 2, 3), when);
    return atoms;
}

// Every product here is exact, so that it does not matter which are fused with a sum.
std::vector<double> resultsOn(Device device)
{
    Batch atoms = particles(device);
    const auto v = atoms.view<double, 3>("v");
    const auto f = atoms.view<double, 3>("f");
    const auto id = atoms.view<int64_t>("id");
    v += 0.5 * f;
    v.slice(1, kSamples) -= v.slice(0, kSamples - 1);
    v = select(f > 0.5 && id != 0, v, floor(4 * f));
    forEach(
        {100, 1500, device}, AETHER_LAMBDA(SampleIndex i) { v[i] = round(8 * (v[i] - f[i])) + f[i]; });

    const Vec3d sum = sumOver(
        v, AETHER_LAMBDA(SampleIndex i) { return v[i]; });
    std::vector<double> results(sum.data(), sum.data() + 3);
    results.push_back(minOver(
        {7, 2099, device}, AETHER_LAMBDA(SampleIndex i) { return v[i].sum(); }));
    results.push_back(maxOver(
        id, AETHER_LAMBDA(SampleIndex i) { return id[i]; }));
    results.push_back(reduce<double>(Reduce::Sum, v - f));
    results.push_back(reduce<int>(Reduce::Sum, v < f));

    atoms.keep((v > 0).any());
    std::vector<double> kept(atoms.samples());
    transfer(kept, atoms.view<double, 3>("v").component<1>());
    results.insert(results.end(), kept.begin(), kept.end());
    return results;
}

// A domain with no MPI: the positions of all samples and ghosts, and a digest of what each visits, in its order.
template <class Real> std::vector<double> neighboursOn(Device device, double cellWidth)
{
    Batch atoms = particles(device);
    atoms.addColumn(column<Real, 3>("x"));
    assign(atoms.view<Real, 3>("x"), (32 * atoms.view<double, 3>("f") - 8).template cast<Real>());
    const Domain domain({Axis::periodic(0, 8), Axis::periodic(0.1, 0.9), Axis::open(-8, 20)});
    domain.redistribute(atoms, "x", {"", true});
    domain.sortByCell(atoms, "x", cellWidth);
    Halo halo = domain.ghosts(atoms, "x", 1, {});
    atoms.view<Real, 3>("x") += Real(0.125);
    halo.startUpdate(atoms, {"x"});
    halo.finish(atoms);

    const Cells cells = domain.cells(atoms, "x", cellWidth);
    const CellsView near = cells.view();
    const auto digest = atoms.view<int64_t>("id");
    forEach(
        atoms.owned(), AETHER_LAMBDA(SampleIndex i) {
            near.forEachNear(i, [&](size_t j) { digest[i] = (31 * digest[i] + j) % 1000003; });
        });
    std::vector<double> results(4 * atoms.samples());
    transfer(std::span(results).first(atoms.samples()), digest);
    transfer(make_view<double, 3, dyn>(results.data() + atoms.samples(), Device{}, atoms.samples()),
             atoms.view<Real, 3>("x"));
    return results;
}

// The current GPU is not the data's, if there are two, and the stream is either's.
bool streamsOrderTheLoops(bool isOwnStream)
{
    int gpus = 0;
    cudaGetDeviceCount(&gpus);
    const Device last(kDLCUDA, gpus - 1);
    aether_stream handle = nullptr;
    aether_stream_create(isOwnStream ? last.id() : 0, &handle);
    const auto stream = static_cast<cudaStream_t>(handle);
    cudaSetDevice(0);

    Batch atoms = particles(last, stream);
    const auto v = atoms.view<double, 3>("v");
    forEach(
        v, AETHER_LAMBDA(SampleIndex i) { v[i] *= 2; }, stream);
    // A loop on the host waits for the stream's copy into pinned memory.
    Array<double, 3> copy(kSamples);
    const auto pinned = copy.hostView();
    transfer(pinned, v, stream);
    const bool isCopied = sumOver(
                              pinned, [&](size_t k) { return pinned(2, k); }, stream) == 6 * kSamples;
    assign(v, v + pinned, stream);
    const bool isSummed = reduce<double>(Reduce::Sum, v + 1, stream) == 27 * kSamples;

    int current = -1;
    cudaGetDevice(&current);
    aether_stream_free(handle);
    return isCopied && isSummed && current == 0;
}

template <class Action> bool refuses(const char* fragment, const Action& action)
{
    try {
        action();
    } catch (const Error& error) {
        return std::strstr(error.what(), fragment) != nullptr;
    }
    return false;
}

bool mistakesAreRefused()
{
    Batch here = particles(Device{});
    Batch there = particles(kGpu);
    const auto near = here.view<double, 3>("v");
    const auto far = there.view<double, 3>("v");
    return refuses("AETHER_LAMBDA", [&] { forEach(there, [&](SampleIndex i) { far[i] = 0.0; }); }) &&
           refuses("transfer them to one place", [&] { far += near; }) &&
           refuses("transfer them to one place", [&] { near += far; });
}

// Only the simulator counts instructions. The kernel over pointers knows the strides, so its count is only printed.
void countInstructions(test::Verdicts& verdicts)
{
    void* const driver = dlopen("libcuda.so.1", RTLD_NOW | RTLD_NOLOAD);
    const auto begin = reinterpret_cast<void (*)()>(dlsym(driver, "simBeginTraffic"));
    const auto end = reinterpret_cast<void (*)(TrafficReport*)>(dlsym(driver, "simEndTraffic"));
    if (begin == nullptr) {
        std::puts("instruction counts: skipped, since this is not the simulator");
        return;
    }
    const auto count = [&](const auto& launch) {
        TrafficReport report{};
        begin();
        launch();
        cudaDeviceSynchronize();
        end(&report);
        return static_cast<double>(report.instructions);
    };

    Batch atoms = particles(kGpu);
    const auto v = atoms.view<double, 3>("v");
    const auto f = atoms.view<double, 3>("f");
    const double step = 0.1;
    const auto grid = cuda::launchConfig(kSamples);
    const auto body = AETHER_LAMBDA(SampleIndex i) { v[i] += step * f[i]; };
    const double views = count([&] { kickViews<<<grid.blocks, grid.threads>>>(v, f, step); });
    const double pointers = count(
        [&] { kickPointers<<<grid.blocks, grid.threads>>>(v.data(), f.data(), step, kSamples, atoms.capacity()); });
    const double loop = count([&] { forEach(atoms, body); });
    const double statement = count([&] { v += step * f; });
    std::printf("instructions: views %.0f, pointers %.0f, loop %.0f, statement %.0f\n", views, pointers, loop,
                statement);
    verdicts.check("instructions", std::max(loop, statement) <= 1.1 * views);
}

int main()
try {
    test::Verdicts verdicts;
    verdicts.check("the host's bits", resultsOn(kGpu) == resultsOn(Device{}));
    verdicts.check("a domain", neighboursOn<double>(kGpu, 0.5) == neighboursOn<double>(Device{}, 0.5));
    verdicts.check("with sparse cells", neighboursOn<float>(kGpu, 0.1) == neighboursOn<float>(Device{}, 0.1));
    verdicts.check("on a stream", streamsOrderTheLoops(true));
    verdicts.check("on another GPU's stream", streamsOrderTheLoops(false));
    verdicts.check("mistakes", mistakesAreRefused());
    countInstructions(verdicts);
    return verdicts.status();
} catch (const Error& error) {
    std::puts(error.what());
    return 1;
}
