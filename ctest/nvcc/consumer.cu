// A program with kernels of its own over arrays, a batch, bundles, tables and the append counter. Every value that
// they write is compared with the host's, and check_ptx.sh reads what they compile to.
#include "verdicts.h"

#include <aether/batch.h>

#include <algorithm>
#include <vector>

using namespace aether;
using Points = Array<double, 3>::ViewT;

// Several blocks, a partial warp and a partial bundle.
constexpr offset_t kSamples = 1001;
constexpr offset_t kEntries = 7;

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

extern "C" AETHER_KERNEL() void reductions(Points out, Array<double, 3, 3>::ViewT m)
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

extern "C" AETHER_KERNEL() void tables(Points out, TableHandle<double> plain, TableHandle<double, Texture> texture,
                                       TableHandle<float, Texture> singles)
{
    AETHER_SHARED() double scratch[3 * 256];
    const SampleIndex i = thisSample();
    const offset_t entry = i.global() % kEntries;
    auto work = make_work_view<double, 3>(scratch, blockDim.x).as_volatile();
    work(0, i.work()) = plain[entry];
    work(1, i.work()) = math::rsqrt(texture[entry]);
    work(2, i.work()) = singles[entry];
    if (i.global() >= out.samples()) return;
    for (offset_t component = 0; component < 3; ++component) out(component, i.global()) = work(component, i.work());
}

extern "C" AETHER_KERNEL() void append(Points spare, Points in, accum::AppendCounterView slots)
{
    const SampleIndex i = thisSample();
    if (i.global() >= in.samples() || i.global() % 10 != 0) return;
    if (const offset_t slot = slots.tryAppend(); slot != accum::npos) spare[SampleIndex::make(slot)] = in[i];
}

extern "C" AETHER_KERNEL() void drift(View<double, extents<3, dyn>, layout_stride> position)
{
    if (const SampleIndex i = thisSample(); i.global() < position.samples()) position[i] = position + Vec3d(1, 2, 3);
}

static_assert(Vec3d(-(Vec3d(1, 2, 3) + 2.0 * Vec3d::Ones()).cross(Vec3d(0, 0, 1)))(0) == -4);

namespace {

const auto kEach = cuda::launchConfig(kSamples);

Vec3d pointAt(offset_t sample) { return Vec3d(sample, 1.0 + sample % 7, -2.0 * (sample % 5)); }

Array<double, 3> uploadedPoints()
{
    Array<double, 3> points(kSamples);
    for (offset_t sample = 0; sample < kSamples; ++sample)
        points.hostView()[SampleIndex::make(sample)] = pointAt(sample);
    points.upload();
    return points;
}

// Whether each sample on the GPU is what `rule` gives for its number on the host.
template <class Rule> bool holds(Array<double, 3>& points, Rule rule, double tolerance = 0)
{
    cuda::checkLastLaunch("consumer");
    points.download();
    bool right = true;
    for (offset_t sample = 0; sample < kSamples; ++sample) {
        const Vec3d error = points.hostView()[SampleIndex::make(sample)].get() - Vec3d(rule(sample));
        right = right && error.norm() <= tolerance;
    }
    return right;
}

bool viewsAreRead()
{
    Array<double, 3> in = uploadedPoints();
    Array<double, 3> out(kSamples);
    readOnlyViews<<<kEach.blocks, kEach.threads>>>(out.deviceView(), in.deviceView());
    return holds(out, [](offset_t sample) { return Vec3d(pointAt(sample).cross(Vec3d(0, 0, 1))); });
}

bool matricesAreInverted()
{
    const auto matrixAt = [](offset_t sample) {
        return Mat33d(outer(pointAt(sample % 9), Vec3d(1, 2, 0)) + Mat33d::Identity());
    };
    Array<double, 3, 3> matrices(kSamples);
    for (offset_t sample = 0; sample < kSamples; ++sample)
        matrices.hostView()[SampleIndex::make(sample)] = matrixAt(sample);
    matrices.upload();
    Array<double, 3> points = uploadedPoints();
    reductions<<<kEach.blocks, kEach.threads>>>(points.deviceView(), matrices.deviceView());
    const auto onHost = [&](offset_t sample) {
        const Mat33d matrix = matrixAt(sample);
        const Vec3d point = pointAt(sample);
        return Vec3d(matrix.inverse() * point.unitVector() * matrix.det() / point.norm());
    };
    return holds(points, onHost, 1e-12);
}

bool doublesGoInBundles()
{
    Array<double, 3> in = uploadedPoints();
    Array<double, 3> out = uploadedPoints();
    const auto pairs = cuda::bundleLaunchConfig(kSamples, 2);
    doubleBundles<<<pairs.blocks, pairs.threads>>>(out.deviceView(), in.deviceView());
    return holds(out, [](offset_t sample) { return Vec3d(3.0 * pointAt(sample)); });
}

bool floatsGoInBundles()
{
    constexpr offset_t kFloats = 64;
    Array<float> floats(kFloats);
    for (offset_t sample = 0; sample < kFloats; ++sample) floats.hostView()(sample) = sample;
    floats.upload();
    floatBundles<<<1, 32>>>(floats.devicePacked());
    floats.download();
    bool right = true;
    for (offset_t sample = 0; sample < kFloats; ++sample) right = right && floats.hostView()(sample) == 2 * sample;
    return right;
}

template <class T> struct Entries {
    static T at(offset_t entry) { return T(entry + 1) / 3; }

    Chunk chunk = Chunk::allocate(kDLCUDA, kEntries * sizeof(T));
    TextureBinding<T> texture = TextureBinding<T>::bind(chunk, kEntries);

    Entries()
    {
        T values[kEntries];
        for (offset_t entry = 0; entry < kEntries; ++entry) values[entry] = at(entry);
        transfer(view(), make_view<const T, dyn>(values, Device(), kEntries));
    }

    auto view() const { return make_view<T, dyn>(chunk, kEntries); }
    TableHandle<T, Texture> throughTexture() const { return {view().data(), texture.handle()}; }
};

bool tablesAreRead()
{
    const Entries<double> doubles;
    const Entries<float> singles;
    Array<double, 3> out(kSamples);
    tables<<<kEach.blocks, kEach.threads>>>(out.deviceView(), TableHandle<double>(doubles.view()),
                                            doubles.throughTexture(), singles.throughTexture());
    const auto onHost = [](offset_t sample) {
        const double entry = Entries<double>::at(sample % kEntries);
        return Vec3d(entry, 1 / std::sqrt(entry), Entries<float>::at(sample % kEntries));
    };
    return holds(out, onHost, 1e-15);
}

// Every tenth sample asks for a slot. They get them in any order, and each its own.
bool samplesAreAppended(offset_t room)
{
    constexpr offset_t kAsking = (kSamples + 9) / 10;
    Array<double, 3> in = uploadedPoints();
    Array<double, 3> kept(0);
    kept.reserve(room);
    accum::AppendCounter counter(room);
    append<<<kEach.blocks, kEach.threads>>>(kept.deviceSpare(), in.deviceView(), counter.deviceView());
    cuda::checkLastLaunch("consumer");
    const offset_t count = std::min(kAsking, room);
    bool right =
        counter.rawCount() == kAsking && counter.overflowed() == (room < kAsking) && counter.commit(kept) == count;
    kept.download();
    std::vector<bool> isTaken(kSamples);
    for (offset_t slot = 0; slot < count && right; ++slot) {
        const Vec3d point = kept.hostView()[SampleIndex::make(slot)].get();
        const auto sample = static_cast<offset_t>(point(0));
        right = sample % 10 == 0 && point == pointAt(sample) && !isTaken.at(sample);
        isTaken.at(sample) = true;
    }
    return right;
}

// The library's own kernels come before and after the program's, on one stream of a second GPU if there is one.
bool aColumnIsWrittenOnAStream()
{
    int gpus = 0;
    cudaGetDeviceCount(&gpus);
    cudaSetDevice(gpus - 1);
    cudaStream_t stream = nullptr;
    cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking);
    Batch batch({column<double, 3>("position")}, Device(kDLCUDA, gpus - 1));
    batch.resize(kSamples);
    const auto positions = batch.view<double, 3>("position");
    Array<double, 3> points = uploadedPoints();
    transfer(positions, points.hostView(), stream);
    drift<<<kEach.blocks, kEach.threads, 0, stream>>>(positions);
    transfer(points.deviceView(), positions, stream);
    const bool right = holds(points, [](offset_t sample) { return Vec3d(pointAt(sample) + Vec3d(1, 2, 3)); });
    return cudaStreamDestroy(stream) == cudaSuccess && right;
}

} // namespace

int main()
try {
    test::Verdicts verdicts;
    verdicts.check("views", viewsAreRead());
    verdicts.check("matrices", matricesAreInverted());
    verdicts.check("bundles of doubles", doublesGoInBundles());
    verdicts.check("bundles of floats", floatsGoInBundles());
    verdicts.check("tables and textures", tablesAreRead());
    verdicts.check("appending", samplesAreAppended(128));
    verdicts.check("appending too many", samplesAreAppended(64));
    verdicts.check("a column on a stream", aColumnIsWrittenOnAStream());
    return verdicts.status();
} catch (const Error& error) {
    std::puts(error.what());
    return 1;
}
