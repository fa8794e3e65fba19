/* Finds the thin walls that cross each mesh. Objects that walls cross in different ways get separate copies of their
 * mesh. */
#include <assert.h>
#include <xxhash.h>

#include "common/clock.h"
#include "common/grouping.h"
#include "common/memory.h"
#include "common/timeline.h"
#include "coordinator/atlas/welded_mesh.h"
#include "kernels/surface.h"

enum { SIGNATURE_STEPS = 64 }; /* Distances in a signature are rounded to this many steps a texel. */

struct wall_crossing_search {
    const struct model *model;
    const struct welded_meshes *meshes;
    const struct occluders *occluders;
    struct messages *helpers;
    double density;
    struct thin_walls walls;
};

static float texel_side(const struct wall_crossing_search *search, uint32_t instance)
{
    return 1 / (search->density * search->model->instances[instance].texel_scale);
}

/* Authored UVs are never cut, so objects that may keep theirs go on sharing one mesh. */
static bool may_be_cut(const struct welded_mesh *mesh)
{
    bool may_keep = mesh->authored.chart_set.triangles && (mesh->uvs == UVS_KEEP || !mesh->authored.problem);
    return mesh->object_count == 1 || (!may_keep && mesh_may_be_copied(mesh));
}

static void find_walls(struct wall_crossing_search *search)
{
    const struct welded_meshes *meshes = search->meshes;
    float *sizes = allocate(search->model->instance_count, sizeof *sizes);
    for (const struct welded_mesh *mesh = meshes->items; mesh < meshes->items + meshes->count; mesh++)
        for (size_t i = 0; i < mesh->object_count && may_be_cut(mesh); i++)
            for (uint32_t k = 0, first = mesh->objects[i].first_instance; k < mesh->primitive_count; k++)
                sizes[model_surface_of_instance(search->model, first + k)] = texel_side(search, first);
    enum parallel_priority earlier = parallel_set_priority(PRIORITY_LOW);
    TIMED(TIMED_WALLS, thin_walls_find(search->occluders, sizes, search->helpers, &search->walls));
    parallel_set_priority(earlier);
    free(sizes);
}

/* Charts are cut after they are made, so a mesh that needs them and is never copied does not wait for the walls. */
static void *unwrap_meanwhile(void *context)
{
    const struct wall_crossing_search *search = context;
    const struct welded_meshes *meshes = search->meshes;
    struct welded_mesh **ready = allocate(meshes->count, sizeof(struct welded_mesh *));
    double start = clock_seconds();
    size_t count = 0;
    for (struct welded_mesh *mesh = meshes->items; mesh < meshes->items + meshes->count; mesh++)
        if (!mesh->authored.chart_set.triangles && (mesh->object_count == 1 || !may_be_cut(mesh)))
            ready[count++] = mesh;
    TIMED(TIMED_CHARTS, meshes_unwrap(ready, count, search->density));
    free(ready);
    TIMELINE_NOTE(EVENT_DONE, LANE_CHARTS, clock_seconds() - start);
    return NULL;
}

static size_t walls_before(const struct thin_walls *walls, uint32_t triangle)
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

static struct wall_crossings crossings_of(const struct wall_crossing_search *search, const struct welded_mesh *mesh,
                                          size_t object)
{
    uint32_t first = mesh->objects[object].first_instance;
    const struct instance *instance = &search->model->instances[first];
    size_t start = walls_before(&search->walls, instance->first_triangle);
    size_t count = walls_before(&search->walls, instance->first_triangle + mesh->surface.face_count) - start;
    return (struct wall_crossings){
        .scene = search->occluders->scene,
        .walls = count ? duplicate(search->walls.items + start, count, sizeof(struct thin_wall)) : NULL,
        .wall_count = count,
        .first_triangle = instance->first_triangle,
        .mirrored = instance->mirrored,
        .texel = texel_side(search, first)};
}

vec3 wall_crossings_corner(const struct wall_crossings *crossings, uint32_t triangle, uint32_t corner)
{
    assert(corner < 3 && crossings->first_triangle + triangle < crossings->scene->triangle_count);
    const uint32_t *corners = crossings->scene->triangles[crossings->first_triangle + triangle].corners;
    return crossings->scene->positions[corners[crossings->mirrored ? (3 - corner) % 3 : corner]];
}

/* Returns a hash that is equal for objects that walls cross in the same way. It is a sum, since the walls' order
 * depends on the object's position. */
static uint64_t signature_of(const struct wall_crossings *crossings)
{
    uint64_t sum = 0;
    for (const struct thin_wall *wall = crossings->walls; wall < crossings->walls + crossings->wall_count; wall++) {
        int64_t facts[4] = {[3] = wall->triangle - crossings->first_triangle};
        for (uint32_t k = 0; k < 3; k++) {
            float height = dot3(minus(wall_crossings_corner(crossings, facts[3], k), wall->from), wall->normal);
            facts[k] = llroundf(height / crossings->texel * SIGNATURE_STEPS);
        }
        sum += XXH3_64bits(facts, sizeof facts);
    }
    return sum;
}

/* Divides the objects of mesh `index` by signature between that mesh and new copies of it. They stay sorted by
 * size. */
static void split_by_crossings(const struct wall_crossing_search *search, struct welded_meshes *meshes, size_t index)
{
    struct welded_mesh whole = meshes->items[index];
    uint64_t *order = allocate(whole.object_count, sizeof *order);
    for (size_t i = 0; i < whole.object_count; i++) {
        struct wall_crossings crossings = crossings_of(search, &whole, i);
        order[i] = signature_of(&crossings) << 32 | i;
        free(crossings.walls);
    }
    qsort(order, whole.object_count, sizeof *order, compare_keys);
    for (size_t i = 0; i < whole.object_count; i++) {
        bool starts = i == 0 || order[i] >> 32 != order[i - 1] >> 32;
        if (starts && i) {
            index = meshes->count;
            APPEND(meshes->items, meshes->count, mesh_clone(&whole));
        }
        struct welded_mesh *mesh = &meshes->items[index];
        if (starts) {
            mesh->crossings = crossings_of(search, &whole, (uint32_t)order[i]);
            mesh->objects = NULL;
            mesh->object_count = 0;
        }
        APPEND(mesh->objects, mesh->object_count, whole.objects[(uint32_t)order[i]]);
    }
    free(whole.objects);
    free(order);
}

bool meshes_find_wall_crossings(struct welded_meshes *meshes, const struct model *model,
                                const struct occluder_source *source, double density, struct error *error)
{
    struct wall_crossing_search search = {model, meshes, .helpers = source->helpers, .density = density};
    TIMELINE_NOTE(EVENT_FORK, LANE_CHARTS);
    struct async_task unwrapping = async_start(unwrap_meanwhile, &search);
    if ((search.occluders = source->get_occluders(source->context, error)))
        find_walls(&search);
    timeline_await(LANE_CHARTS, &unwrapping);
    for (size_t i = 0, count = meshes->count; i < count && search.occluders; i++)
        split_by_crossings(&search, meshes, i);
    free(search.walls.items);
    return search.occluders;
}
