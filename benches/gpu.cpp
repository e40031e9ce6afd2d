// Launches, allocation, kernels and transfers on a GPU, each beside the raw driver. Usage: gpu_bench [MIB]
#include "measure.h"

#include <aether/aether.h>

#include <dlfcn.h>

#include <string>

using aether::Tensor;
using aether::detail::get;
using bench::check;

namespace {

template <class... Args> void driver(const char* name, Args... args)
{
    static void* const library = dlopen("libcuda.so.1", RTLD_NOW);
    bench::verify(reinterpret_cast<int (*)(Args...)>(dlsym(library, name))(args...) == 0, name);
}

Tensor allocate(aether_device device, aether_dtype dtype, int64_t count)
{
    return Tensor(get<aether_buffer*>(aether_buffer_allocate, dtype, device, 1, &count, 0));
}

void copy(const Tensor& dst, const Tensor& src, aether_flags flags = AETHER_BLOCKING)
{
    check(aether_view_copy(&dst.view(), &src.view(), nullptr, flags));
}

Tensor counting(aether_device device, int64_t count)
{
    const Tensor host = allocate(AETHER_CPU, AETHER_F32, count);
    for (int64_t k = 0; k < count; ++k) static_cast<float*>(host.data())[k] = static_cast<float>(k % 1021);
    Tensor placed = allocate(device, AETHER_F32, count);
    copy(placed, host);
    return placed;
}

void verifySame(const std::string& name, const Tensor& result, const Tensor& wanted)
{
    const auto count = static_cast<int64_t>(result.size());
    const Tensor found = allocate(AETHER_CPU, AETHER_F32, count), expected = allocate(AETHER_CPU, AETHER_F32, count);
    copy(found.reshape(result.shape()), result);
    copy(expected.reshape(wanted.shape()), wanted);
    bench::verify(std::memcmp(found.data(), expected.data(), 4 * result.size()) == 0, name.c_str());
}

// Several calls are queued for each wait, so that the wait's latency does not count.
template <class Body> double queuedSeconds(const Body& body, int calls = 4)
{
    const auto batch = [&] {
        for (int call = 0; call < calls; ++call) body();
        check(aether_stream_synchronize(nullptr));
    };
    return bench::seconds(batch) / calls;
}

void rawCopy(const Tensor& dst, const Tensor& src)
{
    driver("cuMemcpyAsync", dst.data(), src.data(), 4 * src.size(), nullptr);
}

// A target of 0 means that there is none.
void report(const std::string& name, double ours, double drivers, double target = 0)
{
    const double lead = drivers / ours;
    std::printf("%-36s %11.1f %11.1f %7.2f %7.2f%s\n", name.c_str(), 1e6 * ours, 1e6 * drivers, lead, target,
                lead < target ? "  MISS" : "");
}

// The first launch has the driver compile a module, unless its cache on disk has that already.
void launches()
{
    const Tensor src = counting(AETHER_CUDA(0), 48), dst = allocate(AETHER_CUDA(0), AETHER_F32, 48);
    const Tensor points = src.reshape({16, 3}).permute({1, 0}), planes = dst.reshape({3, 16});
    const auto once = [](const auto& body) {
        const auto start = std::chrono::steady_clock::now();
        body();
        return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
    };
    const double first = once([&] { copy(planes, points); });
    const double others = once([] { check(aether_cuda_warm_up(0)); });
    std::printf("first launch: %.1f ms; loading the other modules: %.1f ms\n", 1e3 * first, 1e3 * others);
    std::printf("%-36s %11s %11s %7s %7s\n", "case", "ours, us", "driver, us", "lead", "target");

    constexpr int kCalls = 100;
    const double raw = queuedSeconds([&] { rawCopy(dst, src); }, kCalls);
    report("small copy", queuedSeconds([&] { copy(dst, src, AETHER_ASYNC); }, kCalls), raw);
    const auto scale = [&] {
        check(aether_view_eval(&dst.view(), AETHER_OP_SCALE, &src.view(), nullptr, {2, 0}, nullptr, AETHER_ASYNC));
    };
    report("small arithmetic", queuedSeconds(scale, kCalls), raw);
    report("small de-interleave", queuedSeconds([&] { copy(planes, points, AETHER_ASYNC); }, kCalls), raw);
    verifySame("small de-interleave", planes, points);
}

void allocation(size_t bytes)
{
    const auto ours = [&](aether_device device, aether_flags flags) {
        return queuedSeconds(
            [&] { aether_chunk_free(get<aether_chunk*>(aether_chunk_allocate, device, bytes, 256, nullptr, flags)); });
    };
    void* block = nullptr;
    const double onDevice = queuedSeconds([&] {
        driver("cuMemAlloc_v2", &block, bytes);
        driver("cuMemFree_v2", block);
    });
    const double pinned = queuedSeconds([&] {
        driver("cuMemHostAlloc", &block, bytes, 1U);
        driver("cuMemFreeHost", block);
    });
    const std::string size = std::to_string(bytes >> 10) + " KiB";
    report("allocate " + size, ours(AETHER_CUDA(0), AETHER_BLOCKING), onDevice);
    report("allocate " + size + " on a stream", ours(AETHER_CUDA(0), AETHER_ASYNC), onDevice);
    report("allocate " + size + " pinned", ours(AETHER_PINNED, AETHER_BLOCKING), pinned);
}

// Each is beside a memcpy of as many bytes. gpu_sweep.py has many more, where there is PyTorch.
void kernels(int64_t bytes)
{
    const int64_t side = static_cast<int64_t>(std::sqrt(static_cast<double>(bytes) / 4)) / 12 * 12;
    const int64_t count = side * side;
    const Tensor a = counting(AETHER_CUDA(0), count), b = allocate(AETHER_CUDA(0), AETHER_F32, count);
    const double raw = queuedSeconds([&] { rawCopy(b, a); });
    const auto crossing = [&](const char* name, const Tensor& dst, int64_t columns, double drivers, double target) {
        const auto crossed = [&](const Tensor& of) { return of.reshape({count / columns, columns}).permute({1, 0}); };
        const Tensor src = crossed(a), out = dst.reshape(src.shape());
        report(name, queuedSeconds([&] { copy(out, src, AETHER_ASYNC); }), drivers, target);
        verifySame(name, out, crossed(counting(AETHER_CPU, count)));
    };
    crossing("copy", b, 1, raw, 0.9);
    crossing("cast to f64", allocate(AETHER_CUDA(0), AETHER_F64, count), 1, 1.5 * raw, 0.9);
    crossing("de-interleave 3", b, 3, raw, 0.9);
    crossing("interleave 6", b, count / 6, raw, 0.9);
    crossing("transpose", b, side, raw, 0.8);
    const auto scale = [&] {
        check(aether_view_eval(&b.view(), AETHER_OP_SCALE, &a.view(), nullptr, {1, 0}, nullptr, AETHER_ASYNC));
    };
    report("elementwise", queuedSeconds(scale), raw, 0.9);
    verifySame("elementwise", b, a);
}

// Both sides wait for each transfer. The targets are for the largest size.
void transfers(int64_t bytes, bool largest)
{
    const auto transfer = [&](const std::string& kind, aether_device to, aether_device from, double target) {
        const std::string name = kind + ", " + std::to_string(bytes >> 10) + " KiB";
        const Tensor src = counting(from, bytes / 4), dst = allocate(to, AETHER_F32, bytes / 4);
        const double ours = bench::seconds([&] { copy(dst, src); });
        verifySame(name, dst, src);
        report(name, ours, queuedSeconds([&] { rawCopy(dst, src); }, 1), largest ? target : 0);
    };
    transfer("pinned upload", AETHER_CUDA(0), AETHER_PINNED, 0.97);
    transfer("pinned download", AETHER_PINNED, AETHER_CUDA(0), 0.97);
    transfer("pageable upload", AETHER_CUDA(0), AETHER_CPU, 1.3);
    transfer("pageable download", AETHER_CPU, AETHER_CUDA(0), 0);
}

} // namespace

int main(int argc, char** argv)
try {
    const int64_t largest = (argc > 1 ? std::stol(argv[1]) : 256) << 20;
    std::printf("%s\n", get<aether_cuda_properties>(aether_cuda_get_properties, 0).name);
    void* context = nullptr;
    driver("cuDevicePrimaryCtxRetain", &context, 0);
    driver("cuCtxPushCurrent_v2", context);

    launches();
    for (int64_t bytes = 4 << 10; bytes <= largest; bytes *= 256) allocation(bytes);
    kernels(largest);
    for (int64_t bytes = 16 << 10; bytes <= largest; bytes *= 4) transfers(bytes, 4 * bytes > largest);
} catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
}
