// A program with kernels of its own over arrays, a batch, bundles, tables and the append counter. It needs a real GPU
// to run; without one, check_ptx.sh reads what it compiles to.
#include <aether/aether.h>
#include <aether/batch.h>

#include <cstdio>

using namespace aether;
using Points = Array<double, 3>::ViewT;

AETHER_DEVICEHOST() SampleIndex thisSample()
{
#ifdef AETHER_DEVICE_COMPILE
    return SampleIndex::make(threadIdx.x, blockIdx.x, blockDim.x);
#else
    return SampleIndex::make(0);
#endif
}

extern "C" AETHER_KERNEL() void readOnlyViews(Points out, AETHER_GRID_CONSTANT() Points in)
{
    if (const SampleIndex i = thisSample(); i.global() < out.samples()) out[i] = in.as_readonly().cross(Vec3d(0, 0, 1));
}

extern "C" AETHER_KERNEL() void reductions(Points out, View<double, extents<3, 3, dyn>> m)
{
    if (const SampleIndex i = thisSample(); i.global() < out.samples())
        out[i] = m.inverse() * out.unitVector() * m.det() / out.norm();
}

extern "C" AETHER_KERNEL() void doubleBundles(Points out, Points in)
{
    const auto bundle = BundleIndex<2>::make(threadIdx.x, blockIdx.x, blockDim.x);
    bundleAssign(out, out + 2.0 * in, bundle, bundle.mask(out.samples()));
}

extern "C" AETHER_KERNEL() void floatBundles(ScalarView<float> values)
{
    const auto bundle = BundleIndex<4>::make(threadIdx.x, blockIdx.x, blockDim.x);
    if (bundle.mask(values.samples()).full()) values[bundle] += values;
}

extern "C" AETHER_KERNEL() void tables(Points out, TableHandle<double> plain, TableHandle<double, Texture> texture)
{
    AETHER_SHARED() double scratch[3 * 256];
    const SampleIndex i = thisSample();
    auto work = make_work_view<double, 3>(scratch, blockDim.x).as_volatile();
    work(2, i.work()) = plain[1] + math::rsqrt(texture[2]);
    if (i.global() < out.samples()) out(2, i.global()) = work(2, i.work());
}

extern "C" AETHER_KERNEL() void append(Points spare, Points in, accum::AppendCounterView slots)
{
    const SampleIndex i = thisSample();
    if (i.global() >= in.samples() || i.global() % 10 != 0) return;
    if (const offset_t slot = slots.tryAppend(); slot != accum::npos)
        spare[SampleIndex::make(slot)] = in[i].get().unitVector();
}

extern "C" AETHER_KERNEL() void drift(View<double, extents<3, dyn>, layout_stride> position)
{
    if (const SampleIndex i = thisSample(); i.global() < position.samples()) position[i] = position + Vec3d(1, 2, 3);
}

bool aKernelWritesAColumn()
{
    Batch batch({column<double, 3>("position")}, kDLCUDA);
    batch.resize(32);
    drift<<<1, 32>>>(batch.view<double, 3>("position"));
    return reduce<double>(Reduce::Sum, batch.view<double, 3>("position")) == 32 * 6;
}

static_assert(Vec3d(-(Vec3d(1, 2, 3) + 2.0 * Vec3d::Ones()).cross(Vec3d(0, 0, 1)))(0) == -4);

int main()
try {
    constexpr size_t n = 1001;
    Array<double, 3> in(n), out(n), kept(0);
    auto points = in.hostView();
    packetEval(points, Vec3d(1, 2, 0));
    in.upload();
    const auto each = cuda::launchConfig(n), pairs = cuda::bundleLaunchConfig(n, 2);
    readOnlyViews<<<each.blocks, each.threads>>>(out.deviceView(), in.deviceView());
    doubleBundles<<<pairs.blocks, pairs.threads>>>(out.deviceView(), in.deviceView());

    const double entries[] = {0, 5, 4};
    const Chunk table = Chunk::allocate(kDLCUDA, sizeof entries);
    const auto onGpu = make_view<double, dyn>(table, 3);
    transfer(onGpu, make_view<const double, dyn>(entries, Device(), 3));
    const auto texture = TextureBinding<double>::bind(table, 3);
    tables<<<each.blocks, each.threads>>>(out.deviceView(), TableHandle<double>(onGpu),
                                          {onGpu.data(), texture.handle()});

    Array<float> floats(32);
    floats.hostView()(31) = 4;
    floats.upload();
    floatBundles<<<1, 8>>>(floats.devicePacked());

    kept.reserve(64);
    accum::AppendCounter counter(64);
    append<<<each.blocks, each.threads>>>(kept.deviceSpare(), in.deviceView(), counter.deviceView());
    cuda::checkLastLaunch("consumer");
    const bool counted = counter.rawCount() == 101 && counter.overflowed() && counter.commit(kept) == 64;
    out.download(), kept.download(), floats.download();
    const bool right =
        counted && aKernelWritesAColumn() && out.hostView()[SampleIndex::make(n - 1)].get() == Vec3d(4, 3, 5.5) &&
        floats.hostView()(31) == 8 && math::abs(kept.hostView()[SampleIndex::make(63)].get().norm() - 1) < 1e-15;
    std::puts(right ? "consumer: right" : "consumer: WRONG");
    return right ? 0 : 1;
} catch (const Error& error) {
    std::puts(error.what());
    return 1;
}
