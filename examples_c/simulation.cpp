// A particle simulation in C++ that grows its arrays, then splits them over devices: the GPUs in CUDA mode, else the
// CPU.
#include <aether/aether.h>

#include <cstdio>

using namespace aether;

static std::vector<Device> twoDevices()
{
    int32_t gpus = 0;
    if (!backend_enabled<kDLCUDA> || aether_cuda_device_count(&gpus) != AETHER_OK) return {Device(), Device()};
    return {Device(kDLCUDA, 0), Device(kDLCUDA, 1 % gpus)};
}

int main()
try {
    Array<double, 3> position(0), velocity(0);
    for (int k = 0; k < 1000; ++k) {
        position.push_back({k, 0, 100});
        velocity.push_back({1, 2, 0});
    }
    auto x = position.hostView(), v = velocity.hostView();
    v += 0.5 * Vec3d(0, 0, -10); // every sample

    Array<double> mass(0);
    while (mass.samples() < position.samples()) mass.push_back(Item<double>(2.0));
    v += Vec3d(4, 0, 0) / mass.hostView();

    const size_t count = position.samples();
    PartitionedArray<double, 3, dyn> xs(twoDevices(), count), vs(twoDevices(), count);
    xs.scatterFrom(x);
    vs.scatterFrom(v);
    for (size_t part = 0; part < xs.parts(); ++part)
        eval::into(xs.deviceView(part), eval::RuntimeOp::AddScaled, xs.deviceView(part), vs.deviceView(part), 2.0);
    xs.gatherInto(x);

    std::printf("%s\n%s\n", Tensor::shareHost(position).format().c_str(), memoryStats(Device()).format().c_str());
    return x[999] == Vec3d(1005, 4, 90) ? 0 : 1;
} catch (const Error& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
}
