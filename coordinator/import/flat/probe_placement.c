#include "coordinator/import/flat/probe_placement.h"

#include <assert.h>

#include "common/grouping.h"
#include "common/memory.h"
#include "common/parallel.h"
#include "common/scene.h"
#include "kernels/surface.h"

enum { MOST_LEAVES = 1 << 15, GROUND_CELL_SIDE = 8 /* in the smallest cells */ };

static const float usual_side = 1; /* metres, of the smallest cells */
static const float margin = 0.25f; /* of a cell's side; what lies so near it also splits it */
static const float least_ground_cosine = 0.7f;

/* The lattice is shifted by this share of a cell, so that few probes, or borders of voxels, lie in a wall or floor. */
static const float lattice_offset = 0.713f;

struct open_cell {
    uint32_t place[3];
    uint32_t *triangles; /* owned; those in it or near it */
    size_t triangle_count;
    const struct open_cell *parent;
    bool should_split;
};

/* The cells of one size. */
struct octree_level {
    const struct scene *scene;
    vec3 low;
    float unit;    /* the side of the smallest cells */
    uint32_t side; /* in those */
    struct open_cell *cells;
    size_t count;
};

static vec3 position_of(const struct octree_level *level, const uint32_t place[3])
{
    return plus_scaled(level->low, (vec3){place[0], place[1], place[2]}, level->unit);
}

/* Tests only the triangle's bounds and its plane, so it may say yes for a near miss. */
static bool may_touch(struct corners corners, vec3 centre, float reach)
{
    vec3 face = face_vector(corners);
    return boxes_overlap(box_around(corners.a, corners.b, corners.c, reach), (struct box){centre, centre})
           && fabsf(dot3(face, minus(centre, corners.a))) < reach * (fabsf(face.x) + fabsf(face.y) + fabsf(face.z));
}

static void gather_triangles(void *context, size_t first, size_t end)
{
    const struct octree_level *level = context;
    float side = level->unit * (float)level->side;
    for (struct open_cell *cell = level->cells + first; cell < level->cells + end; cell++) {
        vec3 centre = plus(position_of(level, cell->place), splat(side / 2));
        for (size_t i = 0; i < cell->parent->triangle_count; i++) {
            struct corners corners = corners_of(level->scene, cell->parent->triangles[i]);
            if (!may_touch(corners, centre, (0.5f + margin) * side))
                continue;
            APPEND(cell->triangles, cell->triangle_count, cell->parent->triangles[i]);
            vec3 face = face_vector(corners);
            cell->should_split |= level->side > GROUND_CELL_SIDE || face.y < least_ground_cosine * length3(face);
        }
    }
}

static void corner_of(const uint32_t place[3], uint32_t side, uint32_t corner, uint32_t found[3])
{
    for (int axis = 0; axis < 3; axis++)
        found[axis] = place[axis] + side * (corner >> axis & 1);
}

static void level_free(struct octree_level *level)
{
    for (size_t i = 0; i < level->count; i++)
        free(level->cells[i].triangles);
    free(level->cells);
}

/* Replaces the cells by the children of those that should be split. It leaves none if they would be too many. */
static void descend(struct octree_level *level, size_t *leaves)
{
    struct octree_level next = {level->scene, level->low, level->unit, level->side / 2, NULL, 0};
    for (const struct open_cell *cell = level->cells; next.side && cell < level->cells + level->count; cell++)
        for (uint32_t i = 0; i < 8 && cell->should_split; i++) {
            struct open_cell child = {.parent = cell};
            corner_of(cell->place, next.side, i, child.place);
            APPEND(next.cells, next.count, child);
        }
    *leaves += next.count / 8 * 7;
    next.count = *leaves <= MOST_LEAVES ? next.count : 0;
    parallel_for(next.count, 1, gather_triangles, &next);
    level_free(level);
    *level = next;
}

/* A small model gets smaller cells, and a vast scene larger ones. */
static struct octree_level root_level(const struct scene *scene)
{
    struct box bounds = scene_bounds(scene);
    float extent = greater(largest(minus(bounds.high, bounds.low)), 1e-6f);
    float unit = exp2f(floorf(log2f(greater(lesser(usual_side, extent / 4), extent * 0x1p-16f))));
    vec3 low = scaled(bounds.low, 1 / unit);
    low = scaled(minus((vec3){floorf(low.x), floorf(low.y), floorf(low.z)}, splat(lattice_offset)), unit);
    struct octree_level level = {scene, low, unit, 2, allocate(1, sizeof *level.cells), 1};
    while (unit * (float)level.side < largest(minus(bounds.high, low)))
        level.side *= 2;
    level.cells->should_split = true;
    for (uint32_t i = 0; i < scene->triangle_count; i++)
        if ((surface_of(scene, i)->flags & (SURFACE_CASTS | SURFACE_BACK_HALF)) == SURFACE_CASTS)
            APPEND(level.cells->triangles, level.cells->triangle_count, i);
    return level;
}

void place_probes(struct scene *scene)
{
    struct octree_level level = root_level(scene);
    uint64_t *keys = NULL;
    size_t count = 0;
    uint32_t place[3];
    for (size_t leaves = 1; level.count; descend(&level, &leaves))
        for (size_t i = 0; i < 8 * level.count; i++) {
            corner_of(level.cells[i / 8].place, level.side, i % 8, place);
            APPEND(keys, count, probe_lattice_key(place));
        }
    assert(keys); /* The root has corners. */
    qsort(keys, count, sizeof *keys, compare_keys);
    for (size_t i = 0; i < count; i++) {
        for (int axis = 0; axis < 3; axis++)
            place[axis] = keys[i] >> axis * PROBE_LATTICE_BITS & ((1 << PROBE_LATTICE_BITS) - 1);
        if (!i || keys[i] != keys[i - 1])
            APPEND(scene->probes, scene->probe_count, position_of(&level, place));
    }
    free(keys);
    level_free(&level);
}
