// GPU kernels and transfers, beside the raw driver in the same run. Usage: gpu_bench [MIB]
#include "measure.h"

#include <aether/aether.h>

#include <dlfcn.h>

#include <numeric>

using aether::Tensor;
using bench::check;

namespace {

template <class... Args> void driver(const char* name, Args... args)
{
    static void* const library = dlopen("libcuda.so.1", RTLD_NOW);
    bench::verify(reinterpret_cast<int (*)(Args...)>(dlsym(library, name))(args...) == 0, name);
}

Tensor allocate(aether_device device, aether_dtype dtype, int64_t count)
{
    using aether::detail::get;
    const aether::Chunk chunk(
        get<aether_chunk*>(aether_chunk_allocate, device, count * dtype.bits / 8, 256, nullptr, 0));
    const auto view = get<aether_view>(aether_chunk_view, chunk.handle(), dtype, 1, &count);
    return Tensor(get<aether_buffer*>(aether_buffer_from_chunk, chunk.handle(), &view));
}

void copy(const Tensor& dst, const Tensor& src, aether_flags flags = AETHER_BLOCKING)
{
    check(aether_view_copy(&dst.view(), &src.view(), nullptr, flags));
}

// Several calls are queued for each wait, so that the wait's latency does not count.
template <class Body> double queuedSeconds(const Body& body)
{
    constexpr int kCalls = 4;
    return bench::seconds([&] {
               for (int call = 0; call < kCalls; ++call) body();
               check(aether_stream_synchronize(nullptr));
           }) /
           kCalls;
}

} // namespace

int main(int argc, char** argv)
try {
    const int64_t side =
        4 * static_cast<int64_t>(std::sqrt(static_cast<double>((argc > 1 ? std::stol(argv[1]) : 512) << 14) / 9)) * 3;
    const int64_t count = side * side;
    const auto bytes = static_cast<size_t>(4 * count);
    aether_cuda_properties gpu;
    check(aether_cuda_get_properties(0, &gpu));
    std::printf("%s, %zu bytes\n%-24s %9s %9s %7s\n", gpu.name, bytes, "case", "GB/s", "of driver", "target");
    void* context = nullptr;
    driver("cuDevicePrimaryCtxRetain", &context, 0);
    driver("cuCtxPushCurrent_v2", context);

    const Tensor a = allocate(AETHER_CUDA(0), AETHER_F32, count), b = allocate(AETHER_CUDA(0), AETHER_F32, count);
    const Tensor wide = allocate(AETHER_CUDA(0), AETHER_F64, count),
                 pinned = allocate(AETHER_PINNED, AETHER_F32, count);
    const Tensor host = allocate(AETHER_CPU, AETHER_F32, count), expected = allocate(AETHER_CPU, AETHER_F32, count);
    for (int64_t k = 0; k < count; ++k) static_cast<float*>(host.data())[k] = static_cast<float>(k % 1021);
    copy(a, host), copy(pinned, host);

    const auto raw = [&](const Tensor& dst, const Tensor& src) {
        return queuedSeconds([&] { driver("cuMemcpyAsync", dst.data(), src.data(), bytes, nullptr); });
    };
    const auto report = [&](const char* name, double passes, double seconds, double driverRate, double target) {
        const double rate = passes * static_cast<double>(bytes) / seconds;
        std::printf("%-24s %9.1f %9.2f %7.2f\n", name, 1e-9 * rate, rate / driverRate, target);
    };
    const auto same = [&](const char* name, const Tensor& result, const Tensor& wanted) {
        const Tensor found = allocate(AETHER_CPU, AETHER_F32, count);
        copy(found.reshape(result.shape()), result), copy(expected.reshape(wanted.shape()), wanted);
        bench::verify(std::memcmp(found.data(), expected.data(), bytes) == 0, name);
    };

    const double deviceRate = 2 * static_cast<double>(bytes) / raw(b, a);
    const auto onDevice = [&](const char* name, const Tensor& dst, int64_t columns, double passes, double target) {
        const auto crossed = [&](const Tensor& of) { return of.reshape({count / columns, columns}).permute({1, 0}); };
        const Tensor src = crossed(a), out = dst.reshape(src.shape());
        report(name, passes, queuedSeconds([&] { copy(out, src, AETHER_ASYNC); }), deviceRate, target);
        same(name, out, crossed(host));
    };
    onDevice("copy", b, 1, 2, 0.9);
    onDevice("cast to f64", wide, 1, 3, 0.9);
    onDevice("de-interleave 3", b, 3, 2, 0.9);
    onDevice("interleave 6", b, count / 6, 2, 0.9);
    onDevice("transpose", b, side, 2, 0.8);
    const auto scale = [&] {
        check(aether_view_eval(&b.view(), AETHER_OP_SUB_SCALED, &a.view(), &a.view(), {}, nullptr, AETHER_ASYNC));
    };
    report("elementwise", 2, queuedSeconds(scale), deviceRate, 0.9);
    same("elementwise", b, host);

    const auto transfer = [&](const char* name, const Tensor& dst, const Tensor& src, double target) {
        const double driverRate = static_cast<double>(bytes) / raw(dst, src);
        report(name, 1, queuedSeconds([&] { copy(dst, src, AETHER_ASYNC); }), driverRate, target);
        same(name, dst, host);
    };
    transfer("pinned upload", b, pinned, 0.97);
    transfer("pinned download", pinned, a, 0.97);
    transfer("pageable upload", b, host, 1.3);
} catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
}
