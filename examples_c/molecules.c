// A gas that leaks out of a box. Records come in, and at each step the molecules are sorted by cell and moved, those
// that left are dropped, and new ones are added. The library does all the bookkeeping; the loops here are physics, or
// checks.
#include <aether/c_api.h>

#include <stdio.h>
#include <stdlib.h>

enum { SIDE = 8, CELLS = SIDE * SIDE * SIDE, FIRST = 20000, ADDED = 500, STEPS = 10, ALL = FIRST + STEPS * ADDED };
static const double DT = 0.125;

typedef struct {
    double position[3];
    float velocity[3];
    int32_t id;
} Molecule;

static Molecule created[ALL], survivors[ALL];
static int32_t offsets[CELLS + 1];

static void check(aether_status status)
{
    if (status == AETHER_OK) return;
    puts(aether_last_error());
    exit(1);
}

static aether_view column(const aether_batch* gas, const char* name)
{
    aether_view view;
    check(aether_batch_view(gas, name, &view));
    return view;
}

static void create(void)
{
    for (int id = 0; id < ALL; ++id) {
        created[id].id = id;
        for (int axis = 0; axis < 3; ++axis) {
            created[id].position[axis] = rand() % (64 * SIDE) / 64.0;
            created[id].velocity[axis] = (float)(rand() % 33 - 16) / 8;
        }
    }
}

// Gives each molecule its cell, and says whether it is still in the box.
static void locate(const aether_batch* gas)
{
    const aether_view position = column(gas, "position");
    int32_t* const cell = column(gas, "cell").data;
    bool* const inside = column(gas, "inside").data;
    for (int64_t k = 0; k < position.shape[1]; ++k) {
        cell[k] = 0;
        inside[k] = true;
        for (int axis = 0; axis < 3; ++axis) {
            const double x = ((double*)position.data)[axis * position.strides[0] + k];
            cell[k] = cell[k] * SIDE + (int32_t)x;
            inside[k] = inside[k] && x >= 0 && x < SIDE;
        }
    }
}

static double kinetic_energy(const aether_batch* gas)
{
    const aether_view velocity = column(gas, "velocity");
    double squares = 0;
    aether_view total;
    check(aether_view_make(&squares, AETHER_F64, AETHER_CPU, 2, (int64_t[]){1, 1}, NULL, &total));
    check(aether_view_reduce(&total, AETHER_REDUCE_SUM_SQUARES, &velocity, NULL, AETHER_BLOCKING));
    return squares / 2;
}

// Where a molecule is at the end, worked out by itself. All the numbers are exact. False if it has left.
static bool predict(Molecule* molecule)
{
    const int steps = molecule->id < FIRST ? STEPS : STEPS - 1 - (molecule->id - FIRST) / ADDED;
    bool inside = true;
    for (int axis = 0; axis < 3; ++axis) {
        molecule->position[axis] += steps * DT * molecule->velocity[axis];
        inside = inside && molecule->position[axis] >= 0 && molecule->position[axis] < SIDE;
    }
    return inside;
}

// The survivors are sorted by id.
static bool is_right(size_t count, double energy)
{
    size_t seen = 0;
    for (int id = 0; id < ALL; ++id) {
        Molecule wanted = created[id];
        if (!predict(&wanted)) continue;
        const Molecule* const found = &survivors[seen++];
        for (int axis = 0; axis < 3; ++axis) {
            if (found->id != id || found->position[axis] != wanted.position[axis]) return false;
            energy -= wanted.velocity[axis] * wanted.velocity[axis] / 2;
        }
    }
    return seen == count && energy == 0 && count < ALL;
}

int main(void)
{
    create();
    const aether_field fields[] = {
        {.name = "position", .item = {AETHER_F64, 1, {3}, 0}, .offset = offsetof(Molecule, position)},
        {.name = "velocity", .item = {AETHER_F32, 1, {3}, 0}, .offset = offsetof(Molecule, velocity)},
        {.name = "id", .item = {.dtype = AETHER_I32}, .offset = offsetof(Molecule, id)},
        {.name = "cell", .item = {.dtype = AETHER_I32}},
        {.name = "inside", .item = {.dtype = AETHER_BOOL}},
    };
    aether_record_layout* layout = NULL;
    aether_batch* gas = NULL;
    aether_view cells;
    check(aether_record_layout_create(sizeof(Molecule), fields, 3, &layout));
    check(aether_batch_create(fields, 5, AETHER_CPU, &gas));
    check(aether_batch_append_records(gas, &(aether_records){layout, created, FIRST, AETHER_CPU}, NULL, 0));
    check(aether_view_make(offsets, AETHER_I32, AETHER_CPU, 1, (int64_t[]){CELLS + 1}, NULL, &cells));
    aether_view dt;
    check(aether_view_make((void*)&DT, AETHER_F64, AETHER_CPU, 0, NULL, NULL, &dt));

    for (int step = 0; step < STEPS; ++step) {
        locate(gas);
        check(aether_batch_bin_by(gas, "cell", &cells, NULL, 0));
        const aether_view x = column(gas, "position"), v = column(gas, "velocity"), inside = column(gas, "inside");
        check(aether_view_convert(&x, &v, &dt, &x, NULL, 0)); // x = v * dt + x
        locate(gas);
        check(aether_batch_keep(gas, &inside, NULL, 0));
        const aether_records added = {layout, &created[FIRST + step * ADDED], ADDED, AETHER_CPU};
        check(aether_batch_append_records(gas, &added, NULL, 0));
    }

    const double energy = kinetic_energy(gas);
    aether_batch_info info;
    check(aether_batch_get_info(gas, &info));
    check(aether_batch_sort_by(gas, "id", NULL, 0));
    check(aether_batch_to_records(gas, &(aether_records){layout, survivors, info.samples, AETHER_CPU}, NULL, 0));
    aether_batch_free(gas);
    aether_record_layout_free(layout);
    printf("%zu of %d molecules are left, with a kinetic energy of %g; the first cell held %d\n", info.samples, ALL,
           energy, offsets[1]);
    return is_right(info.samples, energy) ? 0 : 1;
}
