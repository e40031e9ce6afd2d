// Scatter and gather, beside hand-written MPI_Scatterv and MPI_Gatherv calls for each component. Usage: [SAMPLES]
#include "measure.h"

#include <aether/mpi.h>

#include <numeric>
#include <vector>

int main(int argc, char** argv)
try {
    constexpr size_t kComponents = 6;
    int rank = 0, processes = 0;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &processes);
    const size_t samples = argc > 1 ? std::stoul(argv[1]) : 4'000'001;

    aether::mpi::PartitionedArray<double, kComponents, aether::dyn> array(MPI_COMM_WORLD, samples);
    const auto memory = aether::Chunk::allocate({}, kComponents * samples * sizeof(double));
    const auto whole = aether::make_view<double, kComponents, aether::dyn>(memory, samples);
    std::iota(whole.data(), whole.data() + whole.size(), 0.0);
    std::vector<int> counts, offsets;
    for (int part = 0; part < processes; ++part) {
        const auto block = aether::partition_view(whole, {static_cast<size_t>(processes)}, part);
        counts.push_back(static_cast<int>(block.samples()));
        offsets.push_back(static_cast<int>(block.data() - whole.data()));
    }
    double* const own = array.localView().data();
    const size_t pitch = array.range().pitch;

    // The two take turns, and the median of the rounds' ratios is kept.
    const auto compare = [&](const char* name, const auto& ours, const auto& component) {
        const auto time = [](const auto& body) {
            MPI_Barrier(MPI_COMM_WORLD);
            const double start = MPI_Wtime();
            body();
            MPI_Barrier(MPI_COMM_WORLD);
            return MPI_Wtime() - start;
        };
        std::vector<double> ratios(21);
        for (double& ratio : ratios)
            ratio = time(ours) / time([&] {
                        for (size_t c = 0; c < kComponents; ++c) component(&whole(c, 0), own + c * pitch);
                    });
        std::ranges::sort(ratios);
        if (rank == 0)
            std::printf("%-8s %d processes: %.2f of the hand-written time (target 1.10)\n", name, processes,
                        ratios[10]);
    };
    array.scatter(whole);
    std::fill_n(whole.data(), whole.size(), 0.0);
    array.gather(whole);
    for (size_t k = 0; rank == 0 && k < whole.size(); ++k)
        bench::verify(whole.data()[k] == static_cast<double>(k), "mpi");
    compare(
        "scatter", [&] { array.scatter(whole); },
        [&](double* all, double* mine) {
            MPI_Scatterv(all, counts.data(), offsets.data(), MPI_DOUBLE, mine, counts[rank], MPI_DOUBLE, 0,
                         MPI_COMM_WORLD);
        });
    compare(
        "gather", [&] { array.gather(whole); },
        [&](double* all, double* mine) {
            MPI_Gatherv(mine, counts[rank], MPI_DOUBLE, all, counts.data(), offsets.data(), MPI_DOUBLE, 0,
                        MPI_COMM_WORLD);
        });
    MPI_Finalize();
} catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
}
