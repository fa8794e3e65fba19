#include "coordinator/export/probe_volume.h"

#include "common/grouping.h"
#include "common/memory.h"
#include "coordinator/import/flat/probe_placement.h"

static const float least_weight = 1e-4f; /* so that a lone corner that is seen counts everywhere */

/* The points that are tried at a voxel's corners lie this share of its side from its centre. They are just outside it,
 * so that one is in front of any surface in it. */
static const float voxel_reach = 0.51f;

struct lattice_probe {
    uint64_t key; /* first, for compare_keys */
    uint32_t probe;
};

struct probe_lattice {
    vec3 low;
    float unit;
    uint32_t side;                /* of the root, in units */
    struct lattice_probe *probes; /* owned; sorted */
    size_t count;
};

static float smallest_step(const struct scene *scene)
{
    float *places = allocate(scene->probe_count, sizeof *places), step = INFINITY;
    for (uint32_t i = 0; i < scene->probe_count; i++)
        places[i] = scene->probes[i].x;
    qsort(places, scene->probe_count, sizeof *places, compare_floats);
    for (uint32_t i = 1; i < scene->probe_count; i++)
        step = places[i] > places[i - 1] ? lesser(step, places[i] - places[i - 1]) : step;
    free(places);
    return step;
}

static struct probe_lattice lattice_create(const struct scene *scene)
{
    struct box bounds = box_empty();
    for (uint32_t i = 0; i < scene->probe_count; i++)
        bounds = box_joined(bounds, (struct box){scene->probes[i], scene->probes[i]});
    float size = bounds.high.x - bounds.low.x;
    float side = exp2f(clamped(roundf(log2f(size / smallest_step(scene))), 0, PROBE_LATTICE_BITS - 1));
    struct probe_lattice lattice = {bounds.low, size / side, (uint32_t)side,
                                    allocate(scene->probe_count, sizeof *lattice.probes), scene->probe_count};
    for (uint32_t i = 0; i < scene->probe_count; i++) {
        uint32_t place[3];
        for (uint32_t axis = 0; axis < 3; axis++)
            place[axis] =
                lroundf(clamped(component(minus(scene->probes[i], bounds.low), axis) / lattice.unit, 0, side));
        lattice.probes[i] = (struct lattice_probe){probe_lattice_key(place), i};
    }
    qsort(lattice.probes, lattice.count, sizeof *lattice.probes, compare_keys);
    return lattice;
}

static uint32_t probe_at(const struct probe_lattice *lattice, const uint32_t place[3], uint32_t step, uint32_t corner)
{
    uint64_t key = probe_lattice_key((uint32_t[]){place[0] + step * (corner & 1), place[1] + step * (corner >> 1 & 1),
                                                  place[2] + step * (corner >> 2)});
    const struct lattice_probe *found = bsearch(&key, lattice->probes, lattice->count, sizeof *found, compare_keys);
    return found ? found->probe : NONE;
}

/* Fills a cell and adds all under it. Returns false if a corner has no probe. */
static bool fill_cell(struct probe_volume *volume, const struct probe_lattice *lattice, size_t index,
                      const uint32_t place[3], uint32_t side)
{
    struct probe_cell cell = {.low = plus_scaled(lattice->low, (vec3){place[0], place[1], place[2]}, lattice->unit),
                              .side = lattice->unit * (float)side};
    bool is_whole = true;
    for (uint32_t i = 0; i < 8; i++)
        is_whole &= (cell.corners[i] = probe_at(lattice, place, side, i)) != NONE;
    uint32_t half = side / 2;
    cell.first_child = half && probe_at(lattice, place, half, 7) != NONE ? volume->cell_count : 0;
    volume->cells[index] = cell;
    for (uint32_t i = 0; i < 8 && cell.first_child; i++)
        APPEND(volume->cells, volume->cell_count, (struct probe_cell){0});
    for (uint32_t i = 0; i < 8 && cell.first_child && is_whole; i++)
        is_whole = fill_cell(
            volume, lattice, cell.first_child + i,
            (uint32_t[]){place[0] + half * (i & 1), place[1] + half * (i >> 1 & 1), place[2] + half * (i >> 2)}, half);
    return is_whole;
}

bool probe_volume_create(const struct baked_scene *baked, struct probe_volume *volume, struct error *error)
{
    *volume = (struct probe_volume){.baked = baked};
    struct probe_lattice lattice = lattice_create(baked->scene);
    APPEND(volume->cells, volume->cell_count, (struct probe_cell){0});
    bool is_whole =
        isnormal(lattice.unit) && lattice.unit > 0 && fill_cell(volume, &lattice, 0, (uint32_t[3]){0}, lattice.side);
    free(lattice.probes);
    return (is_whole
            || fail(error,
                    "%s: the probes do not form a volume; if the scene lies millions of units from its origin, move it "
                    "nearer",
                    baked->document->path))
           && occluders_create(&volume->occluders, baked->scene, error);
}

void probe_volume_free(struct probe_volume *volume)
{
    occluders_free(&volume->occluders);
    free(volume->cells);
    *volume = (struct probe_volume){0};
}

struct corner_view {
    uint8_t seen;
    bool is_behind; /* whether a ray met a face that is not drawn from this side */
};

static struct corner_view look_at_corners(const struct probe_volume *volume, const struct probe_cell *cell, vec3 eye)
{
    const struct occluders *occluders = &volume->occluders;
    struct corner_view view = {0};
    for (int i = 0; i < 8; i++) {
        struct ray ray = {eye, 1, minus(occluders->scene->probes[cell->corners[i]], eye), ALPHA_SEED_OPAQUE_ONLY, 0};
        struct hit hit = occluders_closest(occluders, ray);
        if (hit.triangle == NONE)
            view.seen |= (volume->baked->valid_probes[cell->corners[i]] != 0) << i;
        else
            view.is_behind |=
                !occluders_has_back_half(occluders, hit.triangle) && occluders_hit_unpaired_back(occluders, ray, hit);
    }
    return view;
}

/* A voxel that a surface crosses goes by a point in front of that. One that sees no probe blends all valid ones. */
uint8_t probe_volume_mask(const struct probe_volume *volume, const struct probe_cell *cell, uint32_t voxel)
{
    float side = cell->side / VOXELS_ALONG;
    uint32_t x = voxel % VOXELS_ALONG, y = voxel / VOXELS_ALONG % VOXELS_ALONG,
             z = voxel / (VOXELS_ALONG * VOXELS_ALONG);
    vec3 centre = plus_scaled(cell->low, (vec3){x + 0.5f, y + 0.5f, z + 0.5f}, side);
    uint8_t valid = 0, first_seen = 0;
    for (int i = 0; i < 8; i++)
        valid |= (volume->baked->valid_probes[cell->corners[i]] != 0) << i;
    for (int i = -1; i < 8 && valid; i++) {
        vec3 away = i < 0 ? splat(0) : (vec3){i & 1 ? -1 : 1, i & 4 ? -1 : 1, i & 2 ? -1 : 1};
        struct corner_view view = look_at_corners(volume, cell, plus_scaled(centre, away, voxel_reach * side));
        if (view.seen && !view.is_behind)
            return view.seen;
        first_seen = first_seen ? first_seen : view.seen;
    }
    return first_seen ? first_seen : valid;
}

struct probe_weights probe_volume_weights(const struct probe_volume *volume, vec3 point)
{
    const struct probe_cell *cell = volume->cells;
    vec3 at = min3(max3(scaled(minus(point, cell->low), 1 / cell->side), splat(0)), splat(BELOW_ONE));
    while (cell->first_child) {
        vec3 upper = {at.x >= 0.5f, at.y >= 0.5f, at.z >= 0.5f};
        cell = &volume->cells[cell->first_child + (uint32_t)dot3(upper, (vec3){1, 2, 4})];
        at = minus(scaled(at, 2), upper);
    }
    vec3 voxel = scaled(at, VOXELS_ALONG);
    uint8_t mask = probe_volume_mask(
        volume, cell, ((uint32_t)voxel.z * VOXELS_ALONG + (uint32_t)voxel.y) * VOXELS_ALONG + (uint32_t)voxel.x);
    struct probe_weights found;
    for (int i = 0; i < 8; i++) {
        float weight = (i & 1 ? at.x : 1 - at.x) * (i & 2 ? at.y : 1 - at.y) * (i & 4 ? at.z : 1 - at.z);
        found.probes[i] = cell->corners[i];
        found.weights[i] = mask >> i & 1 ? weight + least_weight : 0;
    }
    return found;
}
