#include "worker/cpu/geometry.h"

#include "common/memory.h"

bool geometry_build(const struct scene *scene, struct geometry *geometry, struct error *error)
{
    geometry->plates = allocate(scene->triangle_count, sizeof *geometry->plates);
    for (uint32_t i = 0; i < scene->triangle_count; i++)
        geometry->plates[i] = plate_of(triangle_corners(scene, scene->triangles[i]));
    geometry->tracer = tracer_create(scene, TRACER_LIGHT, error);
    return geometry->tracer != NULL;
}

void geometry_free(struct geometry *geometry)
{
    tracer_destroy(geometry->tracer);
    free(geometry->plates);
    *geometry = (struct geometry){0};
}
