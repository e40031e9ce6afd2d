// The basic operations, far beyond the cache, beside a single-threaded memcpy in the same run. Usage: host_bench [SIDE]
#include "measure.h"

#include <aether/aether.h>

using aether::dtype_of;
using aether::Tensor;

int main(int argc, char** argv)
try {
    const int64_t side = argc > 1 ? std::stol(argv[1]) : 4096, count = 3 * side * side;
    const auto floats = [&] { return Tensor::allocate(dtype_of<float>(), {count}); };
    const Tensor a = floats(), b = floats(), out = floats(), wide = Tensor::allocate(dtype_of<double>(), {count});
    const auto at = [](const Tensor& tensor) { return static_cast<float*>(tensor.data()); };
    for (int64_t k = 0; k < count; ++k) at(a)[k] = at(b)[k] = static_cast<float>(k % 1021);
    aether::transfer(wide, a);
    std::printf("%s, %zu threads\n%-16s %7s %10s %7s\n", aether_vector_tier(), aether_thread_count(), "case", "GB/s",
                "of memcpy", "target");

    const auto report = [&](const char* name, double bytes, double target, const auto& body) {
        const double plain =
            8.0 * static_cast<double>(count) / bench::seconds([&] { std::memcpy(out.data(), a.data(), 4 * count); });
        std::memset(out.data(), 0, 4 * count);
        const double rate = bytes / bench::seconds(body);
        std::printf("%-16s %7.1f %10.2f %7.2f\n", name, 1e-9 * rate, rate / plain, target);
    };
    const auto relayout = [&](const char* name, const Tensor& from, int64_t rows, int64_t columns, double target) {
        const Tensor src = from.slice(0, 0, rows * columns).reshape({rows, columns}).permute({1, 0});
        const Tensor dst = out.slice(0, 0, rows * columns).reshape({columns, rows});
        report(name, static_cast<double>(dst.size() * (4 + from.dtype().size_bytes())), target,
               [&] { aether::transfer(dst, src); });
        for (int64_t k = 0; k < rows * columns; ++k)
            bench::verify(at(out)[k] == at(a)[k % rows * columns + k / rows], name);
    };
    relayout("copy", a, count, 1, 0.8);
    relayout("cast from f64", wide, count, 1, 0.8);
    relayout("de-interleave 3", a, count / 3, 3, 0.8);
    relayout("interleave 3", a, 3, count / 3, 0.8);
    relayout("transpose", a, side, side, 0.6);
    report("add-scaled", 12.0 * static_cast<double>(count), 0.8, [&] {
        bench::check(aether_view_eval(&out.view(), AETHER_OP_ADD_SCALED, &a.view(), &b.view(), {0.5, 0}, nullptr,
                                      AETHER_BLOCKING));
    });
    for (int64_t k = 0; k < count; ++k) bench::verify(at(out)[k] == 1.5F * at(a)[k], "add-scaled");
} catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
}
