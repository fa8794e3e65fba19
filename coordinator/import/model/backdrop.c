#include "coordinator/import/model/backdrop.h"

#include "common/name_list.h"
#include "coordinator/import/model/primitive.h"
#include "kernels/warps.h"

enum { DIRECTIONS = 128 }; /* over the whole sphere, from the zenith down */

#define MIN_ELEVATION 0.1f /* the sine of the lowest elevation that a dome must cover */

/* Rays from the middle of the lit part of the scene, against the large unlit instances. There are few of both, so no
 * BVH is built. */
struct sky_rays {
    double middle[3];
    double size, height; /* the diagonal of the lit part's bounds, and the height of their top above `middle` */
    vec3 directions[DIRECTIONS];
    float farthest[DIRECTIONS]; /* the farthest hit in each direction, or 0 */
};

static struct backdrop backdrop_of(const struct document *document, const struct model *model,
                                   const struct instance *instance)
{
    const json_t *primitive = primitive_json(document, &model->primitives[instance->primitive]);
    return (struct backdrop){instance->node, (uint32_t)gltf_number(primitive, "material", NONE)};
}

bool instance_is_backdrop(const struct document *document, const struct model *model, const struct instance *instance)
{
    for (size_t i = 0; i < model->backdrops.count; i++)
        if (model->backdrops.items[i].node == instance->node
            && model->backdrops.items[i].material == backdrop_of(document, model, instance).material)
            return true;
    return false;
}

static bool is_unlit(const struct hierarchy *hierarchy, const struct model *model, const struct instance *instance)
{
    const struct document *document = hierarchy->document;
    const json_t *material = gltf_item(document, "materials", backdrop_of(document, model, instance).material);
    return gltf_extension(material, "KHR_materials_unlit") && hierarchy->nodes[instance->node].rule.bake != CHOICE_ON;
}

static double diagonal(const struct triangle_bounds *extent)
{
    return hypot(hypot(extent->high[0] - extent->low[0], extent->high[1] - extent->low[1]),
                 extent->high[2] - extent->low[2]);
}

static struct sky_rays sky_rays_round(const struct triangle_bounds *lit)
{
    struct sky_rays rays = {.size = diagonal(lit), .height = (lit->high[1] - lit->low[1]) / 2};
    for (int axis = 0; axis < 3; axis++)
        rays.middle[axis] = (lit->low[axis] + lit->high[axis]) / 2;
    for (int i = 0; i < DIRECTIONS; i++) {
        vec3 spiral = sample_uniform_cone_z(2, (vec2){(i + 0.5f) / DIRECTIONS, fmodf(0.1f + 0.618034f * (float)i, 1)});
        rays.directions[i] = (vec3){spiral.x, spiral.z, spiral.y};
    }
    return rays;
}

/* The corners are relative to the rays' origin. A ray passes through the triangle if it is on the same side of the
 * three planes that the origin spans with its edges. */
static void intersect_triangle(const struct sky_rays *rays, const vec3 corners[3], float distances[DIRECTIONS])
{
    const vec3 planes[3] = {cross3(corners[1], corners[2]), cross3(corners[2], corners[0]),
                            cross3(corners[0], corners[1])};
    float volume = dot3(corners[0], planes[0]);
    for (int i = 0; i < DIRECTIONS && volume != 0; i++) {
        vec3 direction = rays->directions[i];
        vec3 coefficients = scaled(
            (vec3){dot3(direction, planes[0]), dot3(direction, planes[1]), dot3(direction, planes[2])}, 1 / volume);
        if (coefficients.x >= 0 && coefficients.y >= 0 && coefficients.z >= 0)
            distances[i] = greater(1 / (coefficients.x + coefficients.y + coefficients.z), distances[i]);
    }
}

/* Intersects the rays with an instance and records the hits. Returns their mean distance, or 0 if there are none. */
static float intersect_instance(struct sky_rays *rays, const struct model *model, const struct instance *instance)
{
    const struct primitive *primitive = &model->primitives[instance->primitive];
    float distances[DIRECTIONS] = {0}, sum = 0, hits = 0;
    for (size_t i = 0; i < primitive->triangle_count; i++) {
        vec3 corners[3];
        for (size_t k = 0; k < 3; k++) {
            double at[3];
            matrix_apply(instance->matrix, primitive->positions[primitive->corners[3 * i + k]], at);
            corners[k] = (vec3){at[0] - rays->middle[0], at[1] - rays->middle[1], at[2] - rays->middle[2]};
        }
        intersect_triangle(rays, corners, distances);
    }
    for (int i = 0; i < DIRECTIONS; i++) {
        rays->farthest[i] = greater(distances[i], rays->farthest[i]);
        sum += distances[i];
        hits += distances[i] > 0;
    }
    return hits ? sum / hits : 0;
}

/* Returns the mean distance of the unlit surfaces if they cover the whole sky and, unlike a ceiling, are well above
 * the level. Otherwise it returns 0. */
static float dome_radius(const struct sky_rays *rays)
{
    float sum = 0;
    int count = 0;
    for (; rays->directions[count].y > MIN_ELEVATION; count++) {
        if (!(rays->farthest[count] > 0))
            return 0;
        sum += rays->farthest[count];
    }
    return rays->farthest[0] > rays->height + 0.1 * rays->size ? sum / (float)count : 0;
}

void backdrops_find(const struct hierarchy *hierarchy, struct model *model, size_t count, struct warnings *warnings)
{
    struct triangle_bounds lit = triangle_bounds_empty();
    for (size_t i = 0; i < count; i++)
        if (!is_unlit(hierarchy, model, &model->instances[i]))
            triangle_bounds_join(&lit, &model->instances[i].extent);
    if (!(lit.area > 0))
        return;
    struct sky_rays rays = sky_rays_round(&lit);
    float *distances = allocate(count, sizeof *distances);
    for (size_t i = 0; i < count; i++)
        if (diagonal(&model->instances[i].extent) > rays.size / 2 && is_unlit(hierarchy, model, &model->instances[i]))
            distances[i] = intersect_instance(&rays, model, &model->instances[i]);
    float radius = dome_radius(&rays);
    struct name_list names = {0};
    for (size_t i = 0; i < count && radius > 0; i++) {
        const struct instance *instance = &model->instances[i];
        if (distances[i] > lesser(radius / 2, (float)rays.size / 2)) {
            APPEND(model->backdrops.items, model->backdrops.count, backdrop_of(hierarchy->document, model, instance));
            name_list_add(&names, instance->name);
        }
    }
    name_list_warn(
        &names, warnings, "left out of the bake as a backdrop, since they are unlit and go round the scene",
        "only the world or environment gives a sky's light; to bake one, make it lit, or give it `bake: true` in a "
        "job file's `objects`");
    free(distances);
}
