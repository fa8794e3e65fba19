/* Gives shapes the thin walls that cross them. Instances that walls cross in different ways become different shapes. */
#include <xxhash.h>

#include "common/grouping.h"
#include "common/memory.h"
#include "coordinator/atlas/welded_mesh.h"
#include "kernels/surface.h"

/* Each such shape is a mesh of its own in the export. That is worth it for a mesh of few triangles, or if a copy for
 * every instance would still add few. */
enum { FEW_TRIANGLES = 64, FEW_IN_COPIES = 1 << 17 };

enum { SIGNATURE_STEPS = 64 }; /* to a texel */

struct situating {
    const struct model *model;
    const struct ground *ground;
    double density;
    struct walls walls;
};

static float texel_side(const struct situating *situating, uint32_t instance)
{
    return 1 / (situating->density * situating->model->instances[instance].texel_scale);
}

/* UVs that are kept are never cut, so instances that may keep theirs go on sharing them. */
static bool may_be_cut(const struct shape *shape)
{
    size_t copies = shape->object_count - 1, triangles = shape->surface.face_count;
    bool may_keep = shape->authored.charting.triangles && (shape->uvs == UVS_KEEP || !shape->authored.flaw);
    return !copies || (!may_keep && (triangles <= FEW_TRIANGLES || copies * triangles <= FEW_IN_COPIES));
}

static void find_walls(struct situating *situating, const struct shapes *shapes)
{
    float *sizes = allocate(situating->model->instance_count, sizeof *sizes);
    for (const struct shape *shape = shapes->items; shape < shapes->items + shapes->count; shape++)
        for (size_t i = 0; i < shape->object_count && may_be_cut(shape); i++)
            for (uint32_t k = 0, first = shape->objects[i].first_instance; k < shape->primitive_count; k++)
                sizes[first + k] = texel_side(situating, first);
    walls_find(situating->ground, sizes, &situating->walls);
    free(sizes);
}

static size_t walls_before(const struct walls *walls, uint32_t triangle)
{
    size_t low = 0, high = walls->count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (walls->items[middle].triangle < triangle)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static struct situation situation_of(const struct situating *situating, const struct shape *shape, size_t object)
{
    uint32_t first = shape->objects[object].first_instance;
    const struct instance *instance = &situating->model->instances[first];
    size_t start = walls_before(&situating->walls, instance->first_triangle);
    size_t count = walls_before(&situating->walls, instance->first_triangle + shape->surface.face_count) - start;
    return (struct situation){.scene = situating->ground->scene,
                              .walls = duplicate(situating->walls.items + start, count, sizeof(struct wall)),
                              .wall_count = count,
                              .first_triangle = instance->first_triangle,
                              .mirrored = instance->mirrored,
                              .texel = texel_side(situating, first)};
}

vec3 situation_corner(const struct situation *situation, uint32_t triangle, uint32_t corner)
{
    const uint32_t *corners = situation->scene->triangles[situation->first_triangle + triangle].corners;
    return situation->scene->positions[corners[situation->mirrored ? (3 - corner) % 3 : corner]];
}

/* The same for objects that walls cross alike. A sum, since the walls' order depends on where the object stands. */
static uint64_t signature_of(const struct situation *situation)
{
    uint64_t sum = 0;
    for (const struct wall *wall = situation->walls; wall < situation->walls + situation->wall_count; wall++) {
        int64_t facts[4] = {[3] = wall->triangle - situation->first_triangle};
        for (uint32_t k = 0; k < 3; k++) {
            float height = dot3(minus(situation_corner(situation, facts[3], k), wall->from), wall->normal);
            facts[k] = llroundf(height / situation->texel * SIGNATURE_STEPS);
        }
        sum += XXH3_64bits(facts, sizeof facts);
    }
    return sum;
}

/* Shares the objects of shape `index` between it and new shapes, which keep their order of size. */
static void situate_shape(const struct situating *situating, struct shapes *shapes, size_t index)
{
    struct shape whole = shapes->items[index];
    uint64_t *order = allocate(whole.object_count, sizeof *order);
    for (size_t i = 0; i < whole.object_count; i++) {
        struct situation situation = situation_of(situating, &whole, i);
        order[i] = signature_of(&situation) << 32 | i;
        free(situation.walls);
    }
    qsort(order, whole.object_count, sizeof *order, compare_keys);
    for (size_t i = 0; i < whole.object_count; i++) {
        bool starts = i == 0 || order[i] >> 32 != order[i - 1] >> 32;
        if (starts && i) {
            index = shapes->count;
            APPEND(shapes->items, shapes->count, shape_twin(&whole));
        }
        struct shape *shape = &shapes->items[index];
        if (starts) {
            shape->situation = situation_of(situating, &whole, (uint32_t)order[i]);
            shape->objects = NULL;
            shape->object_count = 0;
        }
        APPEND(shape->objects, shape->object_count, whole.objects[(uint32_t)order[i]]);
    }
    free(whole.objects);
    free(order);
}

void shapes_situate(struct shapes *shapes, const struct model *model, const struct ground *ground, double density)
{
    struct situating situating = {.model = model, .ground = ground, .density = density};
    find_walls(&situating, shapes);
    for (size_t i = 0, count = shapes->count; i < count && situating.walls.count; i++)
        situate_shape(&situating, shapes, i);
    free(situating.walls.items);
}
