// Soft discs in a periodic box, which is cut along x into a slab for each process. Discs migrate to the process whose
// slab they are in, and each process has ghosts of those just beyond its right edge. It fails unless it matches a
// serial run.
#include <aether/mpi.h>

#include <math.h>
#include <stddef.h>

enum { DISCS = 600, PLANS = 8, STEPS_PER_PLAN = 5 };
static const double SIDE = 16, RANGE = 1, DT = 0.02;
// While a plan holds, two discs come no more than this much nearer.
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
static int rank, processes;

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

static double wrapped(double x) { return x - SIDE * floor(x / SIDE); }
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

static aether_view list(int32_t* values, size_t count)
{
    const int64_t shape = (int64_t)count;
    aether_view view;
    check(aether_view_make(values, AETHER_I32, AETHER_CPU, 1, &shape, NULL, &view));
    return view;
}

static void migrate(const aether_group* group, aether_batch* discs)
{
    static int32_t slabs[DISCS];
    const Vectors position = vectors(discs, "position");
    const size_t count = samples(discs);
    for (size_t k = 0; k < count; ++k) {
        position.x[k] = wrapped(position.x[k]);
        slabs[k] = (int32_t)fmin(position.x[k] / SIDE * processes, processes - 1);
    }
    const aether_view destinations = list(slabs, count);
    check(aether_group_migrate(group, discs, &destinations, NULL, AETHER_BLOCKING));
}

// Discs near the left edge get a ghost on the left. Its label says whether it has gone round the box.
static aether_halo* plan_ghosts(const aether_group* group, aether_batch* discs)
{
    static int32_t near_edge[DISCS], neighbour[DISCS], turns[DISCS];
    const Vectors position = vectors(discs, "position");
    size_t pairs = 0;
    for (size_t k = 0; k < samples(discs); ++k) {
        if (position.x[k] >= SIDE * rank / processes + RANGE + SKIN) continue;
        near_edge[pairs] = (int32_t)k;
        neighbour[pairs] = (rank + processes - 1) % processes;
        turns[pairs] = rank == 0;
        ++pairs;
    }
    const aether_view chosen = list(near_edge, pairs);
    const aether_view destinations = list(neighbour, pairs);
    const aether_view labels = list(turns, pairs);
    aether_halo* halo = NULL;
    check(aether_halo_create(group, discs, &chosen, &destinations, &labels, NULL, AETHER_BLOCKING, &halo));
    return halo;
}

// Adds the forces between disc `b`, shifted along x, and each of the first `count`.
static void interact(Vectors position, Vectors force, size_t count, size_t b, double shift)
{
    for (size_t a = 0; a < count; ++a) {
        const double dx = position.x[a] - (position.x[b] + shift);
        const double dy = nearest(position.y[a] - position.y[b]);
        const double strength = repulsion(dx, dy);
        force.x[a] += strength * dx;
        force.y[a] += strength * dy;
        force.x[b] -= strength * dx;
        force.y[b] -= strength * dy;
    }
}

static void step(aether_halo* halo, aether_batch* discs)
{
    const Vectors position = vectors(discs, "position");
    const Vectors velocity = vectors(discs, "velocity");
    const Vectors force = vectors(discs, "force");
    aether_halo_info info;
    check(aether_halo_get_info(halo, &info));
    const int64_t* const turns = info.labels.data;
    for (size_t k = 0; k < info.owned + info.ghosts; ++k) force.x[k] = force.y[k] = 0;

    // The process's own discs interact while the ghosts' positions travel.
    check(aether_halo_start_update(halo, discs, (const char*[]){"position"}, 1, NULL, AETHER_BLOCKING));
    for (size_t k = 0; k < info.owned; ++k) interact(position, force, k, k, 0);
    check(aether_halo_finish(halo, discs, NULL, AETHER_BLOCKING));

    // Then the ghosts do, and their forces are added to their owners'.
    for (size_t k = 0; k < info.ghosts; ++k)
        interact(position, force, info.owned, info.owned + k, SIDE * (double)turns[k]);
    check(aether_halo_start_reverse(halo, discs, (const char*[]){"force"}, 1, NULL, AETHER_BLOCKING));
    check(aether_halo_finish(halo, discs, NULL, AETHER_BLOCKING));

    for (size_t k = 0; k < info.owned; ++k) {
        velocity.x[k] += DT * force.x[k];
        velocity.y[k] += DT * force.y[k];
        position.x[k] += DT * velocity.x[k];
        position.y[k] += DT * velocity.y[k];
    }
}

// Steps the discs with one plan, and drops the ghosts again.
static void step_with_ghosts(const aether_group* group, aether_batch* discs)
{
    aether_halo* const halo = plan_ghosts(group, discs);
    for (int k = 0; k < STEPS_PER_PLAN; ++k) step(halo, discs);
    aether_halo_free(halo);
    check(aether_batch_drop_ghosts(discs, NULL, AETHER_BLOCKING));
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
    printf("%d discs on %d processes match the serial run\n", DISCS, processes);
}

int main(int argc, char** argv)
{
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &processes);
    require(SIDE / processes >= RANGE + SKIN, "the slabs are too thin for so many processes");
    aether_group* group = NULL;
    check(aether_mpi_group_create(MPI_COMM_WORLD, 0, &group));

    const aether_item vector = {AETHER_F64, 1, {2}, 0};
    const aether_field fields[] = {{"position", vector, offsetof(Disc, position), false},
                                   {"velocity", vector, offsetof(Disc, velocity), false},
                                   {"force", vector, offsetof(Disc, force), false},
                                   {"id", {AETHER_I32, 0, {0}, 0}, offsetof(Disc, id), false}};
    aether_record_layout* layout = NULL;
    aether_batch* discs = NULL;
    check(aether_record_layout_create(sizeof(Disc), fields, 4, &layout));
    check(aether_batch_create(fields, 4, AETHER_CPU, &discs));

    // Rank 0 makes all the discs, as if it read them from a file, and shares them out.
    for (int id = 0; id < DISCS; ++id) {
        serial[id].id = id;
        for (int axis = 0; axis < 2; ++axis) {
            serial[id].position[axis] = SIDE * rand() / RAND_MAX;
            serial[id].velocity[axis] = 3.0 * rand() / RAND_MAX - 1.5;
        }
    }
    const aether_records records = {layout, serial, rank == 0 ? DISCS : 0, AETHER_CPU};
    check(aether_batch_append_records(discs, &records, NULL, AETHER_BLOCKING));
    check(aether_group_rebalance(group, discs, NULL, AETHER_BLOCKING));
    require(samples(discs) == (size_t)(DISCS + processes - 1 - rank) / (size_t)processes, "the shares are not even");

    for (int plan = 0; plan < PLANS; ++plan) {
        migrate(group, discs);
        step_with_ghosts(group, discs);
    }

    check(aether_group_gather_batch(group, discs, discs, 0, NULL, AETHER_BLOCKING));
    if (rank == 0) compare(discs, layout);
    aether_batch_free(discs);
    aether_record_layout_free(layout);
    aether_group_free(group);
    MPI_Finalize();
}
