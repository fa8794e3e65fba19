#include "worker/cpu/geometry.h"

#include <stdatomic.h>

#include "common/memory.h"
#include "common/scene.h"

static void make_spawn_triangles(const struct scene *scene, struct cpu_geometry *geometry)
{
    size_t count = (size_t)scene->triangle_count + 1, size = sizeof *geometry->spawn_triangles;
    geometry->spawn_triangles = memory_checked(aligned_alloc(size, count * size), count, size);
    geometry->blank = scene->triangle_count;
    geometry->spawn_triangles[geometry->blank] = (struct aligned_spawn_triangle){0};
    struct box bounds = scene_bounds(scene);
    geometry->low = bounds.low, geometry->high = bounds.high;
    double area = 0;
    for (uint32_t i = 0; i < scene->triangle_count; i++) {
        struct corners corners = corners_of(scene, i);
        geometry->spawn_triangles[i].spawn = spawn_triangle_of(corners);
        area += length3(face_vector(corners)) / 2;
    }
    geometry->grid_scale = area > 0 ? (float)sqrt(OCCLUDER_GRID_CELLS / area) : 0;
}

/* The splits save 5 to 15% of the tracing, and on Sponza and the temple break even near this count. Without them, the
 * BVH is the one that the survey has built. */
bool cpu_splits_pay(const struct scene *scene)
{
    return spatial_splits_pay(scene, 64);
}

bool cpu_geometry_build(const struct scene *scene, struct cpu_geometry *geometry, struct error *error)
{
    static atomic_uint_fast64_t generations;
    cpu_geometry_free(geometry);
    make_spawn_triangles(scene, geometry);
    geometry->generation = ++generations;
    geometry->tracer = tracer_create(scene, cpu_splits_pay(scene) ? TRACER_LIGHT : TRACER_PILOT, error);
    return geometry->tracer != NULL;
}

void cpu_geometry_free(struct cpu_geometry *geometry)
{
    tracer_destroy(geometry->tracer);
    free(geometry->spawn_triangles);
    sun_map_free(&geometry->sun_map);
    *geometry = (struct cpu_geometry){0};
}
