// A Lennard-Jones crystal that melts, on any number of processes. A C++ compiler makes it run on the host, and nvcc on
// a GPU. Usage: melt NX NY NZ STEPS [--load FILE] [--save FILE]
#include <aether/aether.h>
#include <aether/checkpoint.h>
#include <aether/domain.h>
#include <aether/group.h>

#include <cstdio>

using namespace aether;

constexpr double kDensity = 0.8442;
constexpr double kCutoff = 2.5;
constexpr double kTimeStep = 0.005;
// Pairs are listed this much further out, so that the list holds until an atom has moved by half of it.
constexpr double kSkin = 0.3;
constexpr double kRange = kCutoff + kSkin;
// Each atom has a row of this length in the list. At this density it has about 80 partners.
constexpr size_t kRow = 128;

struct Files {
    const char* load = nullptr;
    const char* save = nullptr;
};

// This process's share of a face-centred cubic lattice of so many cubes, wherever its sites are.
Batch crystal(const Group& group, long nx, long ny, long nz, double side)
{
    const long first = 4 * nx * ny * nz * group.rank() / group.size();
    const long end = 4 * nx * ny * nz * (group.rank() + 1) / group.size();
    Batch atoms({column<double, 3>("x"), column<double, 3>("v"), column<double, 3>("f"), column<double>("energy"),
                 column<double, 3>("listed at"), column<uint32_t>("partners")});
    atoms.resize(end - first);
    const auto x = atoms.view<double, 3>("x");
    const auto v = atoms.view<double, 3>("v");
    const Vec3d basis[] = {{0, 0, 0}, {0.5, 0.5, 0}, {0.5, 0, 0.5}, {0, 0.5, 0.5}};
    for (long site = first; site < end; ++site) {
        const long cube = site / 4;
        const Item<long, 3> corner(cube % nx, cube / nx % ny, cube / (nx * ny));
        const Vec3d r = side * (corner.cast<double>() + basis[site % 4]);
        const Vec3d phase(r.dot(Vec3d(13, 7, 3)), r.dot(Vec3d(5, 17, 11)) + 2, r.dot(Vec3d(19, 2, 23)) + 4);
        x[site - first] = r;
        v[site - first] = 1.7 * sin(phase);
    }
    return atoms.copyTo(Device(AETHER_DEVICE_COMPILER ? kDLCUDA : kDLCPU));
}

void listPartners(const Cells& cells, Batch& atoms, Batch& list)
{
    list.resize(kRow * atoms.ownedSamples());
    const auto partner = list.view<uint32_t>("partner");
    const auto partners = atoms.view<uint32_t>("partners");
    const auto x = atoms.view<double, 3>("x");
    assign(atoms.view<double, 3>("listed at"), x);
    const CellsView near = cells.view();
    forEach(
        atoms.owned(), AETHER_LAMBDA(SampleIndex i) {
            const Vec3d own = x[i];
            size_t found = 0;
            near.forEachNear(i, [&](SampleIndex j) {
                partner[kRow * i.global() + found % kRow] = j.global();
                found += (own - x[j]).squaredNorm() < kRange * kRange;
            });
            partners[i] = found;
        });
}

double furthestMove(const Batch& atoms)
{
    const auto x = atoms.view<double, 3>("x");
    const auto listedAt = atoms.view<double, 3>("listed at");
    return maxOver(
        atoms.owned(), AETHER_LAMBDA(SampleIndex i) { return (x[i] - listedAt[i]).norm(); });
}

void findForces(const Batch& list, Batch& atoms)
{
    const auto partner = list.view<uint32_t>("partner");
    const auto partners = atoms.view<uint32_t>("partners");
    const auto x = atoms.view<double, 3>("x");
    const auto f = atoms.view<double, 3>("f");
    const auto energy = atoms.view<double>("energy");
    forEach(
        atoms.owned(), AETHER_LAMBDA(SampleIndex i) {
            const Vec3d own = x[i];
            Vec3d force(0, 0, 0);
            double potential = 0;
            for (size_t k = 0; k < partners[i]; ++k) {
                const Vec3d apart = own - x[partner(kRow * i.global() + k)];
                const double r2 = apart.squaredNorm();
                const double inverse2 = (r2 < kCutoff * kCutoff) / r2;
                const double inverse6 = inverse2 * inverse2 * inverse2;
                force += 48 * inverse6 * (inverse6 - 0.5) * inverse2 * apart;
                potential += 4 * inverse6 * (inverse6 - 1);
            }
            f[i] = force;
            energy[i] = potential / 2;
        });
}

// Returns the step that was saved.
long resume(const Group& group, const std::string& path, const Vec3d& box, Batch& atoms)
{
    Checkpoint file(group, path);
    if (file.attribute<Vec3d>("atoms", "box") != box) throw std::invalid_argument(path + " is of another box");
    file.load("atoms", atoms, {"x", "v"});
    return file.attribute<long>("atoms", "step");
}

void simulate(const Group& group, long nx, long ny, long nz, long steps, const Files& files)
{
    const double side = std::cbrt(4 / kDensity);
    const Vec3d box(nx * side, ny * side, nz * side);
    const Domain domain(group, {Axis::periodic(0, box(0)), Axis::periodic(0, box(1)), Axis::periodic(0, box(2))});
    Batch atoms = crystal(group, nx, ny, nz, side);
    const long firstStep = files.load ? resume(group, files.load, box, atoms) : 0;
    if (firstStep > steps) throw std::invalid_argument("STEPS is before the first step");
    Batch list({column<uint32_t>("partner")}, atoms.device());
    Halo halo;
    const auto rebuild = [&] {
        domain.redistribute(atoms, "x");
        domain.sortByCell(atoms, "x", kRange);
        halo = domain.ghosts(atoms, "x", kRange, {"x"});
        listPartners(domain.cells(atoms, "x", kRange), atoms, list);
        if (group.reduce<size_t>(Reduce::Max, atoms, "partners") >= kRow) throw std::length_error("too many partners");
    };
    rebuild();
    findForces(list, atoms);

    // Growing moves the columns, so each use takes a new view.
    const auto vectors = [&](const char* name) { return atoms.view<double, 3>(name); };
    for (long step = firstStep; step < steps; ++step) {
        vectors("v") += kTimeStep / 2 * vectors("f");
        vectors("x") += kTimeStep * vectors("v");
        if (group.reduce(Reduce::Max, furthestMove(atoms)) > kSkin / 2) {
            rebuild();
        } else {
            halo.startUpdate(atoms, {"x"});
            halo.finish(atoms);
        }
        findForces(list, atoms);
        vectors("v") += kTimeStep / 2 * vectors("f");
    }
    if (files.save) saveCheckpoint(group, files.save, {{"atoms", atoms, {{"step", steps}, {"box", box}}}});

    const double total = 4.0 * nx * ny * nz;
    const double pair = group.reduce<double>(Reduce::Sum, atoms, "energy") / total;
    const double kinetic = group.reduce<double>(Reduce::SumSquares, atoms, "v") / 2 / total;
    if (group.rank() == 0) std::printf("%ld %.10f %.10f\n", steps, pair, kinetic);
}

int main(int argc, char** argv)
{
    MPI_Init(&argc, &argv);
    try {
        Files files;
        int next = 5;
        for (; next + 1 < argc; next += 2) {
            const std::string option = argv[next];
            if (option != "--load" && option != "--save") break;
            (option == "--load" ? files.load : files.save) = argv[next + 1];
        }
        if (next != argc) throw std::invalid_argument("usage: melt NX NY NZ STEPS [--load FILE] [--save FILE]");
        const Group group(MPI_COMM_WORLD);
        simulate(group, std::stol(argv[1]), std::stol(argv[2]), std::stol(argv[3]), std::stol(argv[4]), files);
    } catch (const std::exception& error) {
        std::fprintf(stderr, "%s\n", error.what());
        MPI_Abort(MPI_COMM_WORLD, 1);
    }
    MPI_Finalize();
}
