// The jobs of a particle code, in units of our plain copy of the same samples, beside OpenMP loops. Usage: [SAMPLES]
#include "measure.h"

#include <aether/batch.h>
#include <aether/chunk/Memory.h>

#include <omp.h>

#include <functional>
#include <numeric>
#include <random>

namespace {

constexpr int32_t kCells = 262'144;
constexpr size_t kSampleBytes = 41;

struct Sample {
    double position[3];
    float velocity[3];
    int32_t cell;
    uint8_t alive;
};

// On huge pages, as the batch is.
template <class T> struct Memory {
    explicit Memory(size_t count) : chunk(aether::Chunk::allocate({}, count * sizeof(T))), count(count) {}
    T* data() const { return reinterpret_cast<T*>(chunk.data()); }
    T& operator[](size_t index) const { return data()[index]; }

    aether::Chunk chunk;
    size_t count;
};

// What a program keeps when it does the work itself.
struct Columns {
    explicit Columns(size_t count) : pitch(count), position(3 * count), velocity(3 * count), cell(count), alive(count)
    {
    }

    void set(size_t to, const Sample& sample) const
    {
        for (size_t axis = 0; axis < 3; ++axis) {
            position[axis * pitch + to] = sample.position[axis];
            velocity[axis * pitch + to] = sample.velocity[axis];
        }
        cell[to] = sample.cell;
        alive[to] = sample.alive;
    }

    void take(const Columns& from, const int32_t* order, size_t count) const
    {
        const auto takeRow = [&](auto* dst, const auto* src) {
#pragma omp parallel for
            for (size_t k = 0; k < count; ++k) dst[k] = src[order[k]];
        };
        for (size_t axis = 0; axis < 3; ++axis) {
            takeRow(&position[axis * pitch], &from.position[axis * pitch]);
            takeRow(&velocity[axis * pitch], &from.velocity[axis * pitch]);
        }
        takeRow(cell.data(), from.cell.data());
        takeRow(alive.data(), from.alive.data());
    }

    size_t pitch;
    Memory<double> position;
    Memory<float> velocity;
    Memory<int32_t> cell;
    Memory<uint8_t> alive;
};

// A stable counting sort with a table for each thread. Entries whose bin is negative are left out.
template <class BinOf> size_t orderByLoops(const Memory<int32_t>& order, size_t bins, BinOf binOf)
{
    const size_t threads = omp_get_max_threads(), count = order.count;
    std::vector<int32_t> cursors(threads * bins);
    int32_t total = 0;
#pragma omp parallel
    {
        int32_t* const own = &cursors[omp_get_thread_num() * bins];
#pragma omp for schedule(static)
        for (size_t k = 0; k < count; ++k)
            if (binOf(k) >= 0) ++own[binOf(k)];
#pragma omp single
        for (size_t bin = 0; bin < bins; ++bin)
            for (size_t thread = 0; thread < threads; ++thread)
                total += std::exchange(cursors[thread * bins + bin], total);
#pragma omp for schedule(static)
        for (size_t k = 0; k < count; ++k)
            if (binOf(k) >= 0) order[own[binOf(k)]++] = static_cast<int32_t>(k);
    }
    return total;
}

double secondsOf(const std::function<void()>& body)
{
    const auto start = std::chrono::steady_clock::now();
    body();
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

double median(std::vector<double> values)
{
    std::ranges::sort(values);
    return values[values.size() / 2];
}

class Bench {
public:
    explicit Bench(size_t count) : count_(count) {}

    // Each sample is in the cell that its place gives, unless it is one of the `moved` share, which are anywhere.
    void createRecords(double moved) const
    {
        std::mt19937_64 random(1);
        std::uniform_real_distribution chance;
        for (size_t k = 0; k < count_; ++k) {
            const size_t cell = chance(random) < moved ? random() % kCells : k * kCells / count_;
            records_[k] = {
                {1, 2, static_cast<double>(k)}, {3, 4, 5}, static_cast<int32_t>(cell), chance(random) >= 0.1};
        }
    }

    void unpack()
    {
        batch_.resize(0);
        batch_.append(layout_, {records_.data(), count_});
    }
    size_t unpackByLoops(const Columns& into) const
    {
#pragma omp parallel for
        for (size_t k = 0; k < count_; ++k) into.set(k, records_[k]);
        return count_;
    }

    void run()
    {
        const auto offsets = aether::make_view<int32_t, aether::dyn>(offsets_.chunk, kCells + 1);
        const auto bin = [&] { batch_.binBy("cell", offsets); };
        const auto takeByLoops = [&](size_t bins, auto binOf) {
            const size_t kept = orderByLoops(order_, bins, binOf);
            after_.take(before_, order_.data(), kept);
            return kept;
        };
        const auto binByLoops = [&] { return takeByLoops(kCells, [&](size_t k) { return before_.cell[k]; }); };
        createRecords(0.05);
        compare(
            "48-byte records to columns", 1.6, [&] { unpack(); }, [&] { return unpackByLoops(after_); });
        compare("bin and reorder, 5% have moved", 4.5, bin, binByLoops);
        createRecords(1);
        compare("bin and reorder, random cells", 14, bin, binByLoops);
        compare(
            "drop 10%", 2, [&] { batch_.keep(batch_.view<uint8_t>("alive")); },
            [&] { return takeByLoops(1, [&](size_t k) { return before_.alive[k] - 1; }); });
    }

private:
    // The three take turns, each from fresh columns, and the median of the rounds' ratios is kept.
    void compare(const char* name, double target, const std::function<void()>& ours,
                 const std::function<size_t()>& loops)
    {
        std::vector<double> units, ourShares, loopShares;
        size_t kept = 0;
        for (int round = 0; round < 11; ++round) {
            unpack();
            const double ourTime = secondsOf(ours);
            units.push_back(secondsOf([&] { aether::copy(copyTo_, copyFrom_); }));
            unpackByLoops(before_);
            ourShares.push_back(ourTime / units.back());
            loopShares.push_back(secondsOf([&] { kept = loops(); }) / units.back());
            // OpenMP's threads would go on spinning.
            omp_pause_resource_all(omp_pause_soft);
        }
        const double* const z = &batch_.view<double, 3>("position")(2, 0);
        bench::verify(kept == batch_.samples() && std::equal(z, z + kept, &after_.position[2 * count_]), name);
        std::printf("%-32s %5.2f copies (target %4.1f%s), OpenMP loops %5.2f; a copy takes %.1f ms\n", name,
                    median(ourShares), target, median(ourShares) > target ? ", MISS" : "", median(loopShares),
                    1e3 * median(units));
    }

    static aether::Chunk written(size_t bytes)
    {
        aether::Chunk chunk = aether::Chunk::allocate({}, bytes);
        std::memset(chunk.data(), 1, bytes);
        return chunk;
    }

    size_t count_;
    aether::RecordLayout<Sample> layout_{{"position", &Sample::position},
                                         {"velocity", &Sample::velocity},
                                         {"cell", &Sample::cell},
                                         {"alive", &Sample::alive}};
    aether::Batch batch_{layout_};
    Memory<Sample> records_{count_};
    Memory<int32_t> order_{count_}, offsets_{kCells + 1};
    Columns before_{count_}, after_{count_};
    aether::Chunk copyFrom_ = written(count_ * kSampleBytes), copyTo_ = written(count_ * kSampleBytes);
};

} // namespace

int main(int argc, char** argv)
try {
    const size_t samples = argc > 1 ? std::stoul(argv[1]) : 4'000'000;
    // So that, as in a program that runs for long, each call gets the scratch block that the last one left.
    aether::setMemoryCacheLimit({}, std::max<size_t>(size_t{1} << 30, 2 * samples * kSampleBytes));
    std::printf("%zu samples\n", samples);
    Bench(samples).run();
    std::printf("peak memory: %.0f bytes for each sample, the benchmark's own included\n",
                static_cast<double>(aether::memoryStats({}).peak) / static_cast<double>(samples));
} catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
}
