// The numeric modules in kernels, each against the same code on the host. check_ptx.sh reads what they compile to.
#include "verdicts.h"

#include <aether/banded/banded.h>

#include <cuComplex.h>
#include <cuda_bf16.h>
#include <cuda_fp16.h>

#include <vector>

using namespace aether;
using banded::Band;
using banded::BandedReal;
using Points = Array<double, 3>::ViewT;

static_assert(dtype_of<cuDoubleComplex>() == DType(kDLComplex, 128) && dtype_of<__half>() == DType(kDLFloat, 16));
static_assert(dtype_of<__nv_bfloat16>() == DType(kDLBfloat, 16) && Band::fromBits(0x3F800000, 0, 0).hi == 1);

// Three whole warps and a partial one.
constexpr offset_t kSamples = 100;

// These need no function of the math library, so their bits are the host's.
__host__ __device__ __forceinline__ void drawUniform(Points out, SampleIndex i)
{
    constexpr random::Generator generator(7);
    out[i] = generator.uniform<double, 3>(0, 1) + generator.uniformInt<int, 3>(-1000, 1000).cast<double>();
}

__host__ __device__ __forceinline__ void draw(Points out, SampleIndex i)
{
    constexpr random::Generator generator(42);
    out[i] = generator.normal<double, 3>(0, 1) + generator.uniformInt<int, 3>(1, 6).cast<double>() +
             generator.exponential<float, 3>(2).cast<double>() + generator.normal<float, 3>(0, 1).cast<double>();
}

__host__ __device__ __forceinline__ void factorise(Points x, SampleIndex i)
{
    const Mat33d m = outer(x[i].get(), x[i].get()) + Mat33d::Identity();
    Vec3d y;
    linalg::solve(m, x[i], y);
    linalg::luSolveT(linalg::lu(m), m * y, y);
    linalg::choSolve(linalg::cholesky(m), y, y);
    rt::matVec(x[i], rt::transposed(m), linalg::eigh(m).w[2] * y);
}

__host__ __device__ __forceinline__ void gather(Points sums, SampleIndex i)
{
    const auto key = [&](offset_t length) { return SampleIndex::make(i.global() / length); };
    const auto target = sums.component<0>();
    auto open = accum::run::open(target);
    accum::run::add<4>(target, key(4), i.global(), i, open);
    accum::run::addTested(target, key(48), 1, open);
    accum::run::addSortedCompensated(target, sums.component<1>(), key(7), 0.5, open);
    accum::run::close(open);
}

__host__ __device__ __forceinline__ void accumulate(AccumPlaneView<double> plane, SampleIndex i)
{
    plane[SampleIndex::make(i.global() % 3)] += Vec3d(i.global(), 1, 0.25);
    accum::atomic::minAbsReal(&plane.valueView()(0, 3), i.global());
}

__host__ __device__ __forceinline__ void computeBanded(Array<BandedReal, 2>::ViewT v, SampleIndex i)
{
    const Band x(static_cast<float>(i.global() + 1), 0, 0);
    v(0, i.global()) = math::atan2(math::sin(x), math::log(x));
    v(1, i.global()) = math::fmod(math::exp(math::sqrt(x)), x) + banded::Ff2(x).toBand();
    v[i] = v.unitVector();
}

#define KERNEL(name, Argument, body)                                                                                   \
    extern "C" __global__ void name(Argument argument) { body(argument, SampleIndex::make(threadIdx.x)); }
using BandedPairs = Array<BandedReal, 2>::ViewT;
KERNEL(uniforms, Points, drawUniform)
KERNEL(draws, Points, draw)
KERNEL(factorisations, Points, factorise)
KERNEL(runs, Points, gather)
KERNEL(planes, AccumPlaneView<double>, accumulate)
KERNEL(bands, BandedPairs, computeBanded)

namespace {

double valueOf(double x) { return x; }
double valueOf(BandedReal x) { return x.toDouble(); }
template <class V> V valuesOf(const V& view) { return view; }
Points valuesOf(const AccumPlaneView<double>& plane) { return plane.valueView(); }

// Runs both sides from the same contents.
template <class Owner, class V>
bool agree(Owner& owner, void (*kernel)(V), void (*body)(V, SampleIndex), double tolerance)
{
    owner.upload();
    kernel<<<1, kSamples>>>(owner.deviceView());
    cuda::checkLastLaunch("numerics");
    for (offset_t s = 0; s < kSamples; ++s) body(owner.hostView(), SampleIndex::make(s));
    const auto values = valuesOf(owner.hostView());
    std::vector<double> wanted;
    for (size_t k = 0; k < values.size(); ++k) wanted.push_back(valueOf(values(k / kSamples, k % kSamples)));

    owner.download();
    bool right = true;
    for (size_t k = 0; k < values.size(); ++k)
        right &= std::abs(valueOf(values(k / kSamples, k % kSamples)) - wanted[k]) <= tolerance;
    return right;
}

} // namespace

int main()
try {
    test::Verdicts verdicts;
    Array<double, 3> points(kSamples);
    verdicts.check("uniforms", agree(points, uniforms, drawUniform, 0));
    verdicts.check("draws", agree(points, draws, draw, 1e-4));
    verdicts.check("factorisations", agree(points, factorisations, factorise, 1e-9));
    packetEval(points.hostView(), Vec3d::Zeros());
    verdicts.check("runs", agree(points, runs, gather, 0));
    AccumPlane<double> plane(kSamples);
    plane.zeroHost();
    verdicts.check("planes", agree(plane, planes, accumulate, 0));
    Array<BandedReal, 2> pairs(kSamples);
    verdicts.check("bands", agree(pairs, bands, computeBanded, 1e-15));
    return verdicts.status();
} catch (const Error& error) {
    std::puts(error.what());
    return 1;
}
