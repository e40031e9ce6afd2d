// The native half of sweep.py: times our call, Eigen's and the machine's plain copies, with no interpreter in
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

constexpr int kFactor = 3; // FACTOR in operands.py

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
    // A shuffle that changes nothing would only slow Eigen down.
    if constexpr (Rank == 1)
        return bench::seconds([&] { out.device(device) = in.template cast<To>(); });
    else
        return bench::seconds([&] { out.device(device) = in.shuffle(modes).template cast<To>(); });
}

template <class T> double addScaled(const aether_view* views, int threads)
{
    const auto vector = [&](int operand) {
        return Eigen::TensorMap<Eigen::Tensor<T, 1>>(static_cast<T*>(views[operand].data), views[operand].shape[0]);
    };
    Eigen::ThreadPool pool(threads);
    const Eigen::ThreadPoolDevice device(&pool, threads);
    auto out = vector(0);
    return bench::seconds([&] { out.device(device) = vector(2) + vector(1) * static_cast<T>(kFactor); });
}

void streamCopy(char* dst, const char* src, size_t bytes)
{
    for (size_t at = 0; at < bytes; at += sizeof(__m256i))
        _mm256_stream_si256(reinterpret_cast<__m256i*>(dst + at),
                            _mm256_load_si256(reinterpret_cast<const __m256i*>(src + at)));
    _mm_sfence();
}

} // namespace

// The views are the destination and the source, and then either the operand to add to, or a scale and a bias.
extern "C" double time_ours(const aether_view* views, int count)
{
    const aether_view *dst = views, *src = views + 1;
    const auto call = [&] {
        if (count == 2) return aether_view_copy(dst, src, nullptr, 0);
        if (count == 3) return aether_view_eval(dst, AETHER_OP_ADD_SCALED, views + 2, src, {kFactor, 0}, nullptr, 0);
        return aether_view_convert(dst, src, views + 2, views + 3, nullptr, 0);
    };
    return bench::seconds([&] { bench::check(call()); });
}

// For arrays with no gaps. Each type and rank is an instance to compile, so the rest give 0.
extern "C" double time_eigen(const aether_view* views, int count, const int64_t* srcShape, const int64_t* order)
{
    const aether_view *dst = views, *src = views + 1;
    const int threads = static_cast<int>(aether_thread_count());
    const auto isFloat = [](const aether_view* view) { return view->dtype.code == AETHER_F32.code; };
    if (count == 3 && dst->rank == 1 && isFloat(dst) && dst->dtype.bits >= 32)
        return dst->dtype.bits == 32 ? addScaled<float>(views, threads) : addScaled<double>(views, threads);
    if (count > 2 || (dst->rank == 1 && !(isFloat(dst) && isFloat(src)))) return 0;

    const auto is = [&](int to, int from, int modes) {
        return dst->dtype.bits == to && src->dtype.bits == from && dst->rank == modes;
    };
    const auto run = [&](auto timer) { return timer(dst->data, src->data, srcShape, order, threads); };
    if (is(32, 64, 1)) return run(shuffle<float, double, 1>);
    if (is(64, 32, 1)) return run(shuffle<double, float, 1>);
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
