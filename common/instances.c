#include "common/instances.h"

#include <assert.h>
#include <xxhash.h>

#include "kernels/surface.h"

struct scene prototype_view(const struct scene *scene, uint32_t prototype)
{
    assert(prototype < scene->prototype_count);
    struct scene view = *scene;
    view.positions = scene->prototype_positions, view.normals = scene->prototype_normals;
    view.vertex_count = view.normal_count = scene->prototype_vertex_count;
    view.triangles = scene->prototype_triangles + scene->prototypes[prototype].first_triangle;
    view.triangle_count = scene->prototypes[prototype].triangle_count;
    view.instance_count = 0;
    return view;
}

/* Bounds the terms that a vertex's coordinates are summed from, which may be far larger than the sums. */
static float largest_term(const struct scene *scene, const struct scene_instance *instance)
{
    const struct prototype *prototype = &scene->prototypes[instance->prototype];
    vec3 magnitude = max3(abs3(prototype->low), abs3(prototype->high));
    float term = 0;
    for (int row = 0; row < 3; row++)
        term = greater(dot3(abs3(xyz(instance->to_world[row])), magnitude) + fabsf(instance->to_world[row].w), term);
    return term;
}

struct box instance_bounds(const struct scene *scene, uint32_t index)
{
    const struct scene_instance *instance = &scene->instances[index];
    vec3 low = scene->prototypes[instance->prototype].low, high = scene->prototypes[instance->prototype].high;
    struct box bounds = box_empty();
    for (int corner = 0; corner < 8; corner++) {
        vec3 at = instance_point(
            instance, (vec3){corner & 1 ? high.x : low.x, corner & 2 ? high.y : low.y, corner & 4 ? high.z : low.z});
        bounds = box_joined(bounds, (struct box){at, at});
    }
    return box_widened(bounds, 0x1p-19f * largest_term(scene, instance));
}

bool instance_has_area(const struct scene_instance *instance)
{
    return largest(abs3(instance->to_prototype[0])) > 0;
}

/* With u = 2^-24, let S be the largest term and O the largest origin. In world space a vertex rounds by 3 u S, and the
 * triangle test adds 15 u S + 10 u O. Taking the ray's origin and direction into the prototype's space, and the slab
 * test there, move it by under 14 u (S + O) more. All of that grows by the norm of the inverse matrix. */
float instance_padding(const struct scene *scene, uint32_t index, float farthest)
{
    const struct scene_instance *instance = &scene->instances[index];
    float norm = 0;
    for (int row = 0; row < 3; row++)
        norm = greater(dot3(abs3(instance->to_prototype[row]), splat(1)), norm);
    return 0x1p-19f * norm * (largest_term(scene, instance) + farthest);
}

vec3 instance_normal(const struct scene *scene, triangle_id triangle, vec2 barycentrics, vec3 face)
{
    const uint32_t *corners = scene->prototype_triangles[(uint32_t)triangle].corners;
    const vec3 *normals = scene->prototype_normals, *inverse = scene->instances[instance_of(triangle)].to_prototype;
    vec3 own = interpolate3(normals[corners[0]], normals[corners[1]], normals[corners[2]], barycentrics);
    vec3 normal = normalised(from_frame((struct frame){inverse[0], inverse[1], inverse[2]}, own));
    return dot3(normal, normal) > 0 ? normal : face;
}

uint64_t instances_hash(const struct scene *scene, uint64_t hash)
{
#define MIX_ARRAY(type, name, count) hash = XXH3_64bits_withSeed(scene->name, scene->count * sizeof(type), hash);
    INSTANCE_ARRAYS(MIX_ARRAY)
#undef MIX_ARRAY
    return hash;
}
