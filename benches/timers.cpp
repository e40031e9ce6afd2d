// The native half of sweep.py: times our copy, Eigen's shuffle and the machine's plain copies, with no interpreter in
// the loop.
#define EIGEN_USE_THREADS
#include "measure.h"

#include <unsupported/Eigen/CXX11/Tensor>
#include <unsupported/Eigen/CXX11/ThreadPool>

#include <complex>
#include <cstring>
#include <immintrin.h>
#include <thread>
#include <vector>

namespace {

// What sweep.py knows of an array.
struct Operand {
    void* data;
    aether_dtype dtype;
    const int64_t* strides;
};

template <class To, class From, int Rank>
double shuffle(void* dst, const void* src, const int64_t* srcShape, const int64_t* order, int threads)
{
    Eigen::array<Eigen::Index, Rank> from{}, to{}, modes{};
    for (int mode = 0; mode < Rank; ++mode) {
        from[mode] = srcShape[mode];
        to[mode] = srcShape[order[mode]];
        modes[mode] = order[mode];
    }
    const Eigen::TensorMap<const Eigen::Tensor<From, Rank, Eigen::RowMajor>> in(static_cast<const From*>(src), from);
    Eigen::TensorMap<Eigen::Tensor<To, Rank, Eigen::RowMajor>> out(static_cast<To*>(dst), to);
    Eigen::ThreadPool pool(threads);
    const Eigen::ThreadPoolDevice device(&pool, threads);
    return bench::seconds([&] { out.device(device) = in.shuffle(modes).template cast<To>(); });
}

void streamCopy(char* dst, const char* src, size_t bytes)
{
    for (size_t at = 0; at < bytes; at += sizeof(__m256i))
        _mm256_stream_si256(reinterpret_cast<__m256i*>(dst + at),
                            _mm256_load_si256(reinterpret_cast<const __m256i*>(src + at)));
    _mm_sfence();
}

} // namespace

extern "C" double time_ours(const Operand* dst, const Operand* src, int rank, const int64_t* shape)
{
    aether_view to, from;
    bench::check(aether_view_make(dst->data, dst->dtype, AETHER_CPU, rank, shape, dst->strides, &to));
    bench::check(aether_view_make(src->data, src->dtype, AETHER_CPU, rank, shape, src->strides, &from));
    return bench::seconds([&] { bench::check(aether_view_copy(&to, &from, nullptr, AETHER_BLOCKING)); });
}

// For arrays with no gaps. Each type and rank is an instance to compile, so the rest give 0.
extern "C" double time_eigen(const Operand* dst, const Operand* src, int rank, const int64_t* srcShape,
                             const int64_t* order)
{
    const int threads = static_cast<int>(aether_thread_count());
    const auto is = [&](int to, int from, int modes) {
        return dst->dtype.bits == to && src->dtype.bits == from && rank == modes;
    };
    const auto run = [&](auto timer) { return timer(dst->data, src->data, srcShape, order, threads); };
    if (is(32, 64, 2)) return run(shuffle<float, double, 2>);
    if (is(64, 32, 2)) return run(shuffle<double, float, 2>);
    if (is(32, 8, 2)) return run(shuffle<float, uint8_t, 2>);
    if (is(8, 8, 2)) return run(shuffle<uint8_t, uint8_t, 2>);
    if (is(16, 16, 2)) return run(shuffle<uint16_t, uint16_t, 2>);
    if (is(64, 64, 2)) return run(shuffle<double, double, 2>);
    if (is(128, 128, 2)) return run(shuffle<std::complex<double>, std::complex<double>, 2>);
    if (is(32, 32, 1)) return run(shuffle<float, float, 1>);
    if (is(32, 32, 2)) return run(shuffle<float, float, 2>);
    if (is(32, 32, 3)) return run(shuffle<float, float, 3>);
    if (is(32, 32, 4)) return run(shuffle<float, float, 4>);
    if (is(32, 32, 5)) return run(shuffle<float, float, 5>);
    if (is(32, 32, 6)) return run(shuffle<float, float, 6>);
    return 0;
}

// The faster of memcpy and streaming stores, with the library's number of threads. Both buffers start on a page.
extern "C" double time_best_copy(char* dst, const char* src, size_t bytes)
{
    const size_t threads = aether_thread_count(), share = bytes / threads / 4096 * 4096;
    const auto threaded = [&](auto copy) {
        return bench::seconds([&] {
            std::vector<std::jthread> helpers;
            for (size_t k = 1; k < threads; ++k) helpers.emplace_back(copy, dst + k * share, src + k * share, share);
            copy(dst, src, share);
        });
    };
    const auto plain = [](char* to, const char* from, size_t count) { std::memcpy(to, from, count); };
    return std::min(threaded(plain), threaded(streamCopy)) * static_cast<double>(bytes) /
           static_cast<double>(share * threads);
}
