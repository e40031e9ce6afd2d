// Soft discs in a periodic box, on any number of processes. A domain gives each process its discs, ghosts of those just
// beyond its brick, and cells to find the pairs in. It fails unless it matches a serial run over all pairs.
#include <aether/mpi.h>

#include <math.h>
#include <stddef.h>

enum { DISCS = 600, PLANS = 8, STEPS_PER_PLAN = 5 };
static const double SIDE = 16, RANGE = 1, DT = 0.02;
// While the ghosts and the cells are kept, two discs come no more than this much nearer.
static const double SKIN = 1;

typedef struct {
    double position[2], velocity[2], force[2];
    int32_t id;
} Disc;

// The two components of a column.
typedef struct {
    double *x, *y;
} Vectors;

static Disc serial[DISCS], gathered[DISCS];

static void require(bool condition, const char* complaint)
{
    if (condition) return;
    fprintf(stderr, "%s\n", complaint);
    MPI_Abort(MPI_COMM_WORLD, 1);
}

static void check(aether_status status)
{
    if (status != AETHER_OK) require(false, aether_last_error());
}

static double nearest(double distance) { return distance - SIDE * round(distance / SIDE); }

// The force between two discs, divided by their distance.
static double repulsion(double dx, double dy) { return 4 * fmax(0, RANGE * RANGE - dx * dx - dy * dy); }

static void step_serially(void)
{
    for (Disc* a = serial; a < serial + DISCS; ++a)
        for (const Disc* b = serial; b < serial + DISCS; ++b) {
            const double dx = nearest(a->position[0] - b->position[0]);
            const double dy = nearest(a->position[1] - b->position[1]);
            a->velocity[0] += DT * repulsion(dx, dy) * dx;
            a->velocity[1] += DT * repulsion(dx, dy) * dy;
        }
    for (Disc* a = serial; a < serial + DISCS; ++a)
        for (int axis = 0; axis < 2; ++axis) a->position[axis] += DT * a->velocity[axis];
}

static size_t samples(const aether_batch* discs)
{
    aether_batch_info info;
    check(aether_batch_get_info(discs, &info));
    return info.samples;
}

static Vectors vectors(const aether_batch* discs, const char* name)
{
    aether_view view;
    check(aether_batch_view(discs, name, &view));
    return (Vectors){view.data, view.data == NULL ? NULL : (double*)view.data + view.strides[0]};
}

// Adds the forces on disc `a` from the discs around it whose numbers are from `first` up to `end`.
static void interact(const aether_cells* cells, Vectors position, Vectors force, size_t a, size_t first, size_t end)
{
    aether_surroundings around;
    check(aether_cells_around(cells, a, &around));
    for (size_t list = 0; list < around.lists; ++list) {
        for (size_t entry = 0; entry < around.counts[list]; ++entry) {
            const size_t b = around.samples[list][entry];
            if (b < first || b >= end) continue;
            const double dx = position.x[a] - position.x[b];
            const double dy = position.y[a] - position.y[b];
            force.x[a] += repulsion(dx, dy) * dx;
            force.y[a] += repulsion(dx, dy) * dy;
        }
    }
}

static void step(aether_halo* halo, const aether_cells* cells, aether_batch* discs)
{
    const Vectors position = vectors(discs, "position");
    const Vectors velocity = vectors(discs, "velocity");
    const Vectors force = vectors(discs, "force");
    size_t owned = 0;
    check(aether_batch_count_owned(discs, NULL, AETHER_BLOCKING, &owned));
    for (size_t a = 0; a < owned; ++a) force.x[a] = force.y[a] = 0;

    // The process's own discs interact while the ghosts' positions travel.
    check(aether_halo_start_update(halo, discs, (const char*[]){"position"}, 1, NULL, AETHER_BLOCKING));
    for (size_t a = 0; a < owned; ++a) {
        interact(cells, position, force, a, 0, owned);
        if (a % 64 == 0) check(aether_halo_progress(halo, NULL));
    }
    check(aether_halo_finish(halo, discs, NULL, AETHER_BLOCKING));
    for (size_t a = 0; a < owned; ++a) interact(cells, position, force, a, owned, samples(discs));

    for (size_t a = 0; a < owned; ++a) {
        velocity.x[a] += DT * force.x[a];
        velocity.y[a] += DT * force.y[a];
        position.x[a] += DT * velocity.x[a];
        position.y[a] += DT * velocity.y[a];
    }
}

static void run_one_plan(const aether_domain* domain, aether_batch* discs)
{
    aether_halo* halo = NULL;
    aether_cells* cells = NULL;
    const aether_placement placement = {.positions = "position"};
    check(aether_domain_redistribute(domain, discs, &placement, NULL, AETHER_BLOCKING, NULL));
    check(aether_domain_make_ghosts(domain, discs, "position", RANGE + SKIN, NULL, 0, NULL, AETHER_BLOCKING, &halo));
    check(aether_domain_list_cells(domain, discs, "position", RANGE + SKIN, NULL, AETHER_BLOCKING, &cells));
    for (int k = 0; k < STEPS_PER_PLAN; ++k) step(halo, cells, discs);
    aether_cells_free(cells);
    aether_halo_free(halo);
}

static void compare(aether_batch* discs, const aether_record_layout* layout)
{
    require(samples(discs) == DISCS, "discs were lost or doubled");
    check(aether_batch_sort_by(discs, "id", NULL, AETHER_BLOCKING));
    const aether_records records = {layout, gathered, DISCS, AETHER_CPU};
    check(aether_batch_to_records(discs, &records, NULL, AETHER_BLOCKING));
    for (int k = 0; k < PLANS * STEPS_PER_PLAN; ++k) step_serially();
    for (int id = 0; id < DISCS; ++id)
        for (int axis = 0; axis < 2; ++axis) {
            const double miss = nearest(gathered[id].position[axis] - serial[id].position[axis]);
            require(gathered[id].id == id && fabs(miss) < 1e-9, "a disc is not where the serial run has it");
        }
}

int main(int argc, char** argv)
{
    MPI_Init(&argc, &argv);
    aether_group* group = NULL;
    aether_group_info own;
    check(aether_mpi_group_create(MPI_COMM_WORLD, 0, &group));
    check(aether_group_get_info(group, &own));

    aether_domain* domain = NULL;
    const aether_axis axis = {.lower = 0, .upper = SIDE, .periodic = true};
    check(aether_domain_create(group, (aether_axis[]){axis, axis}, 2, &domain));

    const aether_item vector = {AETHER_F64, 1, {2}, 0};
    const aether_field fields[] = {{"position", vector, offsetof(Disc, position), false},
                                   {"velocity", vector, offsetof(Disc, velocity), false},
                                   {"force", vector, offsetof(Disc, force), false},
                                   {"id", {AETHER_I32, 0, {0}, 0}, offsetof(Disc, id), false}};
    aether_record_layout* layout = NULL;
    aether_batch* discs = NULL;
    check(aether_record_layout_create(sizeof(Disc), fields, 4, &layout));
    check(aether_batch_create(fields, 4, AETHER_CPU, &discs));

    // Rank 0 makes all the discs, as if it read them from a file. The first redistribution shares them out.
    for (int id = 0; id < DISCS; ++id) {
        serial[id].id = id;
        for (int axis = 0; axis < 2; ++axis) {
            serial[id].position[axis] = SIDE * rand() / RAND_MAX;
            serial[id].velocity[axis] = 3.0 * rand() / RAND_MAX - 1.5;
        }
    }
    const aether_records records = {layout, serial, own.rank == 0 ? DISCS : 0, AETHER_CPU};
    check(aether_batch_append_records(discs, &records, NULL, AETHER_BLOCKING));

    for (int plan = 0; plan < PLANS; ++plan) run_one_plan(domain, discs);

    check(aether_group_gather_batch(group, discs, discs, 0, NULL, AETHER_BLOCKING));
    if (own.rank == 0) {
        compare(discs, layout);
        printf("%d discs on %d processes match the serial run\n", DISCS, own.size);
    }
    aether_batch_free(discs);
    aether_record_layout_free(layout);
    aether_domain_free(domain);
    aether_group_free(group);
    MPI_Finalize();
}
