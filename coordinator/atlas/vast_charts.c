#include "coordinator/atlas/vast_charts.h"

#include "common/box_bvh.h"
#include "common/instances.h"
#include "common/memory.h"
#include "kernels/surface.h"

#define LEAST_VAST_SIDE 24.0 /* metres, of a square with a vast chart's area */
#define NEAR_DISTANCE 4.0f   /* metres from any detail, within which the density is full */
#define FLAT_THICKNESS 0.02f /* metres */

/* A texel is at most this share of its distance from the nearest detail. That is about three times the sun's penumbra.
 */
#define TEXEL_PER_DISTANCE (1.0f / 32)

/* All that can make the light vary over a surface. The items are the scene's triangles, its instances and its lights.
 */
struct scene_details {
    const struct scene *scene;
    bool *is_vast; /* owned; for each triangle */
    struct box_bvh bvh;
};

static struct box detail_box(const void *context, uint32_t item)
{
    const struct scene *scene = context;
    if (item < scene->triangle_count) {
        struct corners corners = corners_of(scene, item);
        return box_around(corners.a, corners.b, corners.c, 0);
    }
    if (item - scene->triangle_count < scene->instance_count)
        return instance_bounds(scene, item - scene->triangle_count);
    const struct light *light = &scene->lights[item - scene->triangle_count - scene->instance_count];
    return box_widened((struct box){light->position, light->position}, light->type == LIGHT_SUN ? 0 : light->radius);
}

void scene_details_free(struct scene_details *details)
{
    if (!details)
        return;
    box_bvh_free(&details->bvh);
    free(details->is_vast);
    free(details);
}

struct detail_search {
    const struct vast_chart *chart;
};

static float highest_of(struct corners corners, vec3 normal)
{
    return greater(dot3(corners.a, normal), greater(dot3(corners.b, normal), dot3(corners.c, normal)));
}

/* What lies behind a flat chart or in its plane does not count. For a terrain, other terrain does not, since its own
 * triangles already limit its texels. */
static bool is_a_detail(void *context, uint32_t item)
{
    const struct vast_chart *chart = ((const struct detail_search *)context)->chart;
    const struct scene *scene = chart->details->scene;
    if (item < scene->triangle_count) {
        struct corners corners = corners_of(scene, item);
        return chart->is_flat ? highest_of(corners, chart->normal) > chart->level
                              : !chart->details->is_vast[item] || dot3(face_vector(corners), chart->normal) <= 0;
    }
    uint32_t light = item - scene->triangle_count - scene->instance_count;
    if (item >= scene->triangle_count + scene->instance_count && scene->lights[light].type == LIGHT_SUN)
        return false;
    struct box box = detail_box(scene, item);
    vec3 tops = max3(product(box.low, chart->normal), product(box.high, chart->normal));
    return !chart->is_flat || tops.x + tops.y + tops.z > chart->level;
}

/* Shrinks a box to the bounds of its part in front of a flat chart. Most of the scene may lie behind that. */
static struct box in_front_of(const struct vast_chart *chart, struct box box)
{
    vec3 tops = max3(product(box.low, chart->normal), product(box.high, chart->normal));
    float depth = tops.x + tops.y + tops.z - chart->level, *low = &box.low.x, *high = &box.high.x;
    for (uint32_t axis = 0; axis < 3; axis++) {
        float slope = component(chart->normal, axis);
        if (slope > 0)
            low[axis] = greater(high[axis] - depth / slope, low[axis]);
        else if (slope < 0)
            high[axis] = lesser(low[axis] - depth / slope, high[axis]);
    }
    return box;
}

static bool allows_texel(const struct vast_chart *chart, struct box box, float texel)
{
    struct box around = box_widened(box, greater(texel / TEXEL_PER_DISTANCE, NEAR_DISTANCE));
    around = chart->is_flat ? in_front_of(chart, around) : around;
    return texel <= chart->largest_texel
           && !box_bvh_search(&chart->details->bvh, around, is_a_detail, &(struct detail_search){chart});
}

float vast_chart_texel(const struct vast_chart *chart, struct box box, float texel)
{
    while (allows_texel(chart, box, 2 * texel))
        texel *= 2;
    return texel;
}

bool vast_chart_is_coarser_at(const struct vast_chart *chart, vec3 position, float texel)
{
    return allows_texel(chart, (struct box){position, position}, 2 * texel);
}

static bool is_vast(const struct welded_mesh *mesh, size_t object, size_t chart)
{
    double size = mesh->objects[object].size;
    return mesh->generated.charts[chart].area * size * size >= LEAST_VAST_SIDE * LEAST_VAST_SIDE
           && chart_hiding(mesh, chart) != HIDDEN_WHOLLY;
}

static bool has_vast_chart(const struct welded_mesh *mesh, size_t object)
{
    for (size_t i = 0; i < mesh->generated.chart_count; i++)
        if (is_vast(mesh, object, i))
            return true;
    return false;
}

/* A terrain's texels stay within half a triangle's side, so that its own relief is lit. */
static struct vast_chart measure_chart(struct scene_details *details, const struct welded_mesh *mesh,
                                       const struct chart *chart)
{
    const struct chart_triangle *triangles = mesh->generated.triangles + chart->first_triangle;
    vec3 sum = splat(0);
    float area = 0, low = INFINITY, high = -INFINITY, magnitude = 0;
    for (uint32_t i = 0; i < chart->triangle_count; i++) {
        vec3 face = face_vector(corners_of(details->scene, mesh->crossings.first_triangle + triangles[i].triangle));
        sum = plus(sum, face), area += length3(face) / 2;
        details->is_vast[mesh->crossings.first_triangle + triangles[i].triangle] = true;
    }
    vec3 normal = normalised(sum);
    for (uint32_t i = 0; i < 3 * chart->triangle_count; i++) {
        vec3 position = wall_crossings_corner(&mesh->crossings, triangles[i / 3].triangle, i % 3);
        low = lesser(dot3(position, normal), low), high = greater(dot3(position, normal), high);
        magnitude = greater(dot3(abs3(position), abs3(normal)), magnitude);
    }
    bool is_flat = high - low < FLAT_THICKNESS && length3(sum) > area;
    float largest_texel = lesser(sqrtf(area) / 16, is_flat ? INFINITY : sqrtf(area / (float)chart->triangle_count / 2));
    return (struct vast_chart){details, is_flat, normal, high + 0x1p-20f * magnitude, largest_texel};
}

/* Gives each object of a repeated, vast mesh an alias, as for a ground of tiles. */
static void separate_objects(struct welded_meshes *meshes, size_t index, const struct model *model)
{
    const struct welded_mesh whole = meshes->items[index];
    if (whole.crossings.wall_count || !mesh_may_be_copied(&whole) || !has_vast_chart(&whole, whole.object_count - 1))
        return;
    for (size_t i = 0; i < whole.object_count; i++)
        meshes_add_alias(meshes, index, model, &whole.objects[i], 1);
    meshes->items[index].object_count = 0;
}

static bool stands_alone(const struct model *model, const struct welded_mesh *mesh)
{
    return mesh->object_count == 1
           && mesh->crossings.first_triangle == model->instances[mesh->objects->first_instance].first_triangle;
}

void meshes_find_vast_charts(struct welded_meshes *meshes, const struct model *model, const struct scene *scene)
{
    for (size_t i = 0, count = meshes->count; i < count; i++)
        if (meshes->items[i].object_count && !stands_alone(model, &meshes->items[i]))
            separate_objects(meshes, i, model);
    for (struct welded_mesh *mesh = meshes->items; mesh < meshes->items + meshes->count; mesh++) {
        if (!stands_alone(model, mesh) || !has_vast_chart(mesh, 0))
            continue;
        if (!meshes->details) {
            size_t count = (size_t)scene->triangle_count + scene->instance_count + scene->light_count;
            meshes->details = allocate(1, sizeof *meshes->details);
            *meshes->details = (struct scene_details){scene, allocate(scene->triangle_count, sizeof(bool)),
                                                      box_bvh_create(scene, count, detail_box)};
        }
        mesh->vast_charts = allocate(mesh->generated.chart_count, sizeof *mesh->vast_charts);
        for (size_t i = 0; i < mesh->generated.chart_count; i++)
            if (is_vast(mesh, 0, i))
                mesh->vast_charts[i] = measure_chart(meshes->details, mesh, &mesh->generated.charts[i]);
    }
}
