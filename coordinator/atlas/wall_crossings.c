/* Finds the thin walls that cross each mesh. Objects that walls cross in different ways get separate aliases of their
 * mesh. */
#include <assert.h>
#include <xxhash.h>

#include "common/grouping.h"
#include "common/memory.h"
#include "common/parallel.h"
#include "coordinator/atlas/welded_mesh.h"
#include "kernels/surface.h"

enum { SIGNATURE_STEPS = 64 }; /* Distances in a signature are rounded to this many steps a texel. */

static const double LEAST_CUT_SIDE = 1; /* texels; the parts of a smaller chart would share one texel again */

struct wall_crossing_search {
    const struct model *model;
    const struct welded_meshes *meshes;
    const struct occluders *occluders;
    double density;
    const bool *hidden; /* for each triangle of the scene, or NULL */
    struct wall_floors floors;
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

/* A chart's label is its number plus the object's first triangle. A mesh that may yet be unwrapped has one label. */
static void label_charts(const struct wall_crossing_search *search, const struct welded_mesh *mesh,
                         struct atlas_object object)
{
    uint32_t first = search->model->instances[object.first_instance].first_triangle;
    const struct chart_set *charts = &mesh->generated;
    uint32_t *labels = search->floors.charts + first;
    for (uint32_t i = 0; !charts->chart_count && i < mesh->surface.face_count; i++)
        labels[i] = first;
    for (uint32_t i = 0; i < charts->chart_count; i++) {
        const struct chart *chart = &charts->charts[i];
        point size = bounds_size(chart->bounds) * object.scale * search->density;
        if (max_double(creal(size), cimag(size)) < LEAST_CUT_SIDE)
            continue;
        bool hides = search->hidden && chart_hiding_of(mesh, chart, search->hidden + first) != HIDDEN_NOWHERE;
        for (uint32_t k = 0; k < chart->triangle_count; k++) {
            uint32_t face = charts->triangles[chart->first_triangle + k].triangle;
            labels[face] = hides && search->hidden[first + face] ? NONE : first + i;
        }
    }
}

static void describe_floors(void *context, size_t first, size_t end)
{
    const struct wall_crossing_search *search = context;
    for (const struct welded_mesh *mesh = search->meshes->items + first; first < end; first++, mesh++)
        for (size_t i = 0; i < mesh->object_count && may_be_cut(mesh); i++) {
            uint32_t instance = mesh->objects[i].first_instance;
            for (uint32_t k = 0; k < mesh->primitive_count; k++)
                search->floors.sizes[model_surface_of_instance(search->model, instance + k)] =
                    texel_side(search, instance);
            label_charts(search, mesh, mesh->objects[i]);
        }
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
    const struct thin_walls *walls = &search->meshes->walls;
    size_t start = walls_before(walls, instance->first_triangle);
    size_t count = walls_before(walls, instance->first_triangle + mesh->surface.face_count) - start;
    return (struct wall_crossings){.scene = search->occluders->scene,
                                   .walls = count ? walls->items + start : NULL,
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

/* Divides the objects of mesh `index` by signature between that mesh and new aliases of it. They stay sorted by
 * size. */
static void split_by_crossings(const struct wall_crossing_search *search, struct welded_meshes *meshes, size_t index)
{
    struct welded_mesh whole = meshes->items[index];
    uint64_t *order = allocate(whole.object_count, sizeof *order);
    for (size_t i = 0; i < whole.object_count; i++) {
        struct wall_crossings crossings = crossings_of(search, &whole, i);
        order[i] = signature_of(&crossings) << 32 | i;
    }
    qsort(order, whole.object_count, sizeof *order, compare_keys);
    for (size_t i = 0; i < whole.object_count; i++) {
        bool starts = i == 0 || order[i] >> 32 != order[i - 1] >> 32;
        if (starts && i) {
            index = meshes->count;
            APPEND(meshes->items, meshes->count, whole);
            meshes->items[index].is_alias = true;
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

void meshes_find_wall_crossings(struct welded_meshes *meshes, const struct model *model,
                                const struct occluders *occluders, struct messages *helpers, double density,
                                const bool *hidden)
{
    struct wall_crossing_search search = {model,   meshes, occluders,
                                          density, hidden, wall_floors_create(occluders->scene)};
    parallel_for(meshes->count, 1, describe_floors, &search);
    thin_walls_find(occluders, search.floors, helpers, &meshes->walls);
    free(search.floors.sizes);
    for (size_t i = 0, count = meshes->count; i < count; i++)
        split_by_crossings(&search, meshes, i);
}
