// A Lennard-Jones crystal that melts, on any number of processes. A C++ compiler makes it run on the host, and nvcc on
// a GPU. Usage: melt NX NY NZ STEPS
#include <aether/aether.h>
#include <aether/domain.h>
#include <aether/group.h>

#include <cstdio>

using namespace aether;

constexpr double kDensity = 0.8442;
constexpr double kCutoff = 2.5;
constexpr double kTimeStep = 0.005;
// Pairs are listed this much further out, so that the list holds until an atom has moved by half of it.
constexpr double kSkin = 0.3;

// This process's share of a face-centred cubic lattice of so many cubes, wherever its sites are.
Batch crystal(const Group& group, long nx, long ny, long nz, double side)
{
    const long first = 4 * nx * ny * nz * group.rank() / group.size();
    const long end = 4 * nx * ny * nz * (group.rank() + 1) / group.size();
    Batch atoms({column<double, 3>("x"), column<double, 3>("v"), column<double, 3>("f"), column<double>("energy")});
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

// The partners of atom i are the `count[i]` entries before `end[i]`. It was at `origin[i]` when they were listed.
struct Neighbours {
    Batch atoms;
    Batch pairs;
};

Neighbours findNeighbours(const Domain& domain, Batch& atoms)
{
    Neighbours list{
        Batch({column<int64_t>("count"), column<int64_t>("end"), column<double, 3>("origin")}, atoms.device()),
        Batch({column<uint32_t>("partner")}, atoms.device())};
    list.atoms.resize(atoms.ownedSamples());
    const auto x = atoms.view<double, 3>("x");
    const auto count = list.atoms.view<int64_t>("count");
    const auto end = list.atoms.view<int64_t>("end");
    assign(list.atoms.view<double, 3>("origin"), x.slice(0, atoms.ownedSamples()));

    const Cells cells = domain.cells(atoms, "x", kCutoff + kSkin);
    const CellsView near = cells.view();
    constexpr double kRangeSquared = (kCutoff + kSkin) * (kCutoff + kSkin);
    forEach(
        atoms.owned(), AETHER_LAMBDA(SampleIndex i) {
            const Vec3d own = x[i];
            int64_t found = 0;
            near.forEachNear(i, [&](SampleIndex j) { found += (own - x[j]).squaredNorm() < kRangeSquared; });
            count[i] = found;
        });
    runningSum(end, count, 0);
    list.pairs.resize(reduce<size_t>(Reduce::Sum, count));
    const auto partner = list.pairs.view<uint32_t>("partner");
    forEach(
        atoms.owned(), AETHER_LAMBDA(SampleIndex i) {
            const Vec3d own = x[i];
            int64_t next = end[i] - count[i];
            near.forEachNear(i, [&](SampleIndex j) {
                if ((own - x[j]).squaredNorm() < kRangeSquared) partner[next++] = j.global();
            });
        });
    return list;
}

bool isStale(const Group& group, const Neighbours& list, const Batch& atoms)
{
    const auto x = atoms.view<double, 3>("x");
    const auto origin = list.atoms.view<double, 3>("origin");
    const double furthest = maxOver(
        atoms.owned(), AETHER_LAMBDA(SampleIndex i) { return (x[i] - origin[i]).norm(); });
    return group.reduce(Reduce::Max, furthest) > kSkin / 2;
}

void findForces(const Neighbours& list, Batch& atoms)
{
    const auto x = atoms.view<double, 3>("x");
    const auto f = atoms.view<double, 3>("f");
    const auto energy = atoms.view<double>("energy");
    const auto count = list.atoms.view<int64_t>("count");
    const auto end = list.atoms.view<int64_t>("end");
    const auto partner = list.pairs.view<uint32_t>("partner");
    forEach(
        atoms.owned(), AETHER_LAMBDA(SampleIndex i) {
            const Vec3d own = x[i];
            Vec3d force(0, 0, 0);
            double potential = 0;
            for (int64_t pair = end[i] - count[i]; pair < end[i]; ++pair) {
                const Vec3d apart = own - x[partner(pair)];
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

void simulate(const Group& group, long nx, long ny, long nz, long steps)
{
    const double side = std::cbrt(4 / kDensity);
    const Domain domain(group,
                        {Axis::periodic(0, nx * side), Axis::periodic(0, ny * side), Axis::periodic(0, nz * side)});
    Batch atoms = crystal(group, nx, ny, nz, side);
    // Growing moves the columns, so each use takes a new view.
    const auto vectors = [&](const char* name) { return atoms.view<double, 3>(name); };
    Halo halo;
    const auto rebuild = [&] {
        domain.redistribute(atoms, "x");
        domain.sortByCell(atoms, "x", kCutoff + kSkin);
        halo = domain.ghosts(atoms, "x", kCutoff + kSkin, {"x"});
        return findNeighbours(domain, atoms);
    };
    Neighbours list = rebuild();
    findForces(list, atoms);

    for (long step = 0; step < steps; ++step) {
        vectors("v") += kTimeStep / 2 * vectors("f");
        vectors("x") += kTimeStep * vectors("v");
        if (isStale(group, list, atoms)) {
            list = rebuild();
        } else {
            halo.startUpdate(atoms, {"x"});
            halo.finish(atoms);
        }
        findForces(list, atoms);
        vectors("v") += kTimeStep / 2 * vectors("f");
    }

    const double total = 4.0 * nx * ny * nz;
    const double pair = group.reduce<double>(Reduce::Sum, atoms, "energy") / total;
    const double kinetic = group.reduce<double>(Reduce::SumSquares, atoms, "v") / 2 / total;
    if (group.rank() == 0) std::printf("%ld %.10f %.10f\n", steps, pair, kinetic);
}

int main(int argc, char** argv)
{
    MPI_Init(&argc, &argv);
    try {
        if (argc != 5) throw std::invalid_argument("usage: melt NX NY NZ STEPS");
        simulate(Group(MPI_COMM_WORLD), std::stol(argv[1]), std::stol(argv[2]), std::stol(argv[3]), std::stol(argv[4]));
    } catch (const std::exception& error) {
        std::fprintf(stderr, "%s\n", error.what());
        MPI_Abort(MPI_COMM_WORLD, 1);
    }
    MPI_Finalize();
}
