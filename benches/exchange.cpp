// Migration and a halo update on a ring of processes with one thread each, in units of a plain copy of all the samples,
// beside hand-written packing and MPI calls. Usage: [SAMPLES]
#include "measure.h"

#include <aether/group.h>

#include <cstring>
#include <functional>
#include <random>

namespace {

constexpr size_t kSampleBytes = 41;
int rank = 0;
int processes = 0;

using Ranks = std::vector<int32_t>;

aether::Batch makeBatch(size_t samples)
{
    aether::Batch batch({aether::column<double, 3>("position"), aether::column<float, 3>("velocity"),
                         aether::column<int32_t>("id"), aether::column<uint8_t>("kind")});
    batch.reserve(samples + samples / 4);
    batch.resize(samples);
    const auto id = batch.view<int32_t>("id");
    for (size_t k = 0; k < samples; ++k) id(k) = static_cast<int32_t>(k) * processes + rank;
    return batch;
}

auto listOf(const Ranks& values)
{
    return aether::make_view<const int32_t, aether::dyn>(values.data(), {}, values.size());
}

// The hand-written code keeps its samples in a batch too, so that both have the same kind of memory.
struct Rows {
    explicit Rows(aether::Batch& batch)
        : pitch(batch.capacity()), position(batch.view<double, 3>("position").data()),
          velocity(batch.view<float, 3>("velocity").data()), id(batch.view<int32_t>("id").data()),
          kind(batch.view<uint8_t>("kind").data())
    {
    }

    // Calls `visit(row, other's row)` for each component.
    template <class Visit> void each(const Rows& other, const Visit& visit) const
    {
        for (size_t axis = 0; axis < 3; ++axis) visit(position + axis * pitch, other.position + axis * other.pitch);
        for (size_t axis = 0; axis < 3; ++axis) visit(velocity + axis * pitch, other.velocity + axis * other.pitch);
        visit(id, other.id);
        visit(kind, other.kind);
    }

    size_t pitch;
    double* position;
    float* velocity;
    int32_t* id;
    uint8_t* kind;
};

// What a program would write for a ring, with all its buffers kept between calls.
class ByHand {
public:
    explicit ByHand(size_t samples)
        : sent_(aether::Chunk::allocate({}, samples * kSampleBytes)),
          received_(aether::Chunk::allocate({}, samples * kSampleBytes))
    {
    }

    // Sends the listed samples to the next process, and puts those of the one before from `first` on.
    void pass(const Rows& to, size_t first, size_t arriving, const Rows& from, const Ranks& list)
    {
        auto* next = reinterpret_cast<char*>(sent_.data());
        from.each(from, [&]<class T>(const T* row, const T*) {
            T* const packed = reinterpret_cast<T*>(next);
            for (size_t k = 0; k < list.size(); ++k) packed[k] = row[list[k]];
            next += list.size() * sizeof(T);
        });
        MPI_Sendrecv(sent_.data(), static_cast<int>(list.size() * kSampleBytes), MPI_BYTE, after(), 0, received_.data(),
                     static_cast<int>(arriving * kSampleBytes), MPI_BYTE, before(), 0, MPI_COMM_WORLD,
                     MPI_STATUS_IGNORE);
        next = reinterpret_cast<char*>(received_.data());
        to.each(to, [&]<class T>(T* row, const T*) {
            std::memcpy(row + first, next, arriving * sizeof(T));
            next += arriving * sizeof(T);
        });
    }

    void migrate(const Rows& to, const Rows& from, const Ranks& destinations)
    {
        staying_.clear();
        leaving_.clear();
        for (size_t k = 0; k < destinations.size(); ++k)
            (destinations[k] == rank ? staying_ : leaving_).push_back(static_cast<int32_t>(k));
        uint64_t count = leaving_.size();
        MPI_Sendrecv_replace(&count, 1, MPI_UINT64_T, after(), 0, before(), 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        pass(to, staying_.size(), count, from, leaving_);
        const int32_t* const kept = staying_.data();
        to.each(from, [&, size = staying_.size()](auto* dst, const auto* src) {
            for (size_t k = 0; k < size; ++k) dst[k] = src[kept[k]];
        });
    }

    static int after() { return (rank + 1) % processes; }
    static int before() { return (rank + processes - 1) % processes; }

private:
    aether::Chunk sent_;
    aether::Chunk received_;
    Ranks staying_;
    Ranks leaving_;
};

using Job = std::function<void()>;

double secondsOnAll(const Job& job)
{
    MPI_Barrier(MPI_COMM_WORLD);
    const double start = MPI_Wtime();
    job();
    MPI_Barrier(MPI_COMM_WORLD);
    return MPI_Wtime() - start;
}

// The three take turns, and the medians of the rounds' ratios are kept.
void compare(const char* name, double target, const Job& unit, const Job& ours, const Job& byHand)
{
    constexpr int kRounds = 21;
    std::vector<double> ourUnits;
    std::vector<double> handUnits;
    for (int round = 0; round < kRounds; ++round) {
        const double copy = secondsOnAll(unit);
        ourUnits.push_back(secondsOnAll(ours) / copy);
        handUnits.push_back(secondsOnAll(byHand) / copy);
    }
    std::ranges::sort(ourUnits);
    std::ranges::sort(handUnits);
    if (rank == 0)
        std::printf("%-32s %.2f copies (target %.1f), by hand %.2f\n", name, ourUnits[kRounds / 2], target,
                    handUnits[kRounds / 2]);
}

bool haveSameIds(aether::Batch& a, aether::Batch& b, size_t samples)
{
    return std::equal(Rows(a).id, Rows(a).id + samples, Rows(b).id);
}

void measure(size_t samples)
{
    // All processes pick the same tenth, so their counts stay as they are.
    std::mt19937 random(1);
    Ranks destinations(samples, rank);
    Ranks picked;
    for (size_t k = 0; k < samples; ++k) {
        if (random() % 10 != 0) continue;
        destinations[k] = ByHand::after();
        picked.push_back(static_cast<int32_t>(k));
    }
    const aether::mpi::Group group(MPI_COMM_WORLD);
    aether::Batch ours = makeBatch(samples);
    aether::Batch theirs = makeBatch(samples);
    aether::Batch spare = makeBatch(samples);
    ByHand byHand(samples);

    const Job copy = [&] { const aether::Batch copied = spare.copyTo({}); };
    const Job migrate = [&] { group.migrate(ours, listOf(destinations)); };
    const Job migrateByHand = [&] {
        byHand.migrate(Rows(spare), Rows(theirs), destinations);
        std::swap(spare, theirs);
    };
    compare("plan and migrate, 10% leave", 6, copy, migrate, migrateByHand);
    bench::verify(haveSameIds(ours, theirs, samples), "migration");

    aether::mpi::Halo halo(group, ours, listOf(picked), listOf(Ranks(picked.size(), ByHand::after())));
    const Job update = [&] {
        halo.startUpdate(ours, {"position", "velocity", "id", "kind"});
        halo.finish(ours);
    };
    const Job updateByHand = [&] { byHand.pass(Rows(theirs), samples, picked.size(), Rows(theirs), picked); };
    std::fill_n(Rows(ours).id + samples, picked.size(), -1);
    compare("halo update, 10% ghosts", 1.6, copy, update, updateByHand);
    bench::verify(haveSameIds(ours, theirs, samples + picked.size()), "halo");
}

} // namespace

int main(int argc, char** argv)
try {
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &processes);
    bench::verify(processes > 1, "a ring of one");
    bench::check(aether_set_thread_count(1));
    measure(argc > 1 ? std::stoul(argv[1]) : 2'000'000);
    MPI_Finalize();
} catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
}
