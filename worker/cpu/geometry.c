#include "worker/cpu/geometry.h"

#include <stdatomic.h>

#include "common/memory.h"

bool geometry_build(const struct scene *scene, struct geometry *geometry, struct error *error)
{
    geometry->blank = scene->triangle_count;
    geometry->plates = allocate(geometry->blank + 1, sizeof *geometry->plates);
    static atomic_uint_fast64_t editions;
    double area = 0;
    for (uint32_t i = 0; i < scene->triangle_count; i++) {
        struct corners corners = triangle_corners(scene, scene->triangles[i]);
        geometry->plates[i] = plate_of(corners);
        area += length3(face_vector(corners)) / 2;
    }
    geometry->cube_scale = (float)sqrt(BLOCKER_CUBES / area);
    geometry->edition = ++editions;
    geometry->tracer = tracer_create(scene, TRACER_LIGHT, error);
    return geometry->tracer != NULL;
}

void geometry_free(struct geometry *geometry)
{
    tracer_destroy(geometry->tracer);
    free(geometry->plates);
    *geometry = (struct geometry){0};
}
