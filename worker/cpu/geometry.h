/* What the CPU back end makes of a scene's triangles. */
#pragma once

#include "common/tracer.h"
#include "kernels/surface.h"

struct geometry {
    struct tracer *tracer;
    struct plate *plates; /* one a triangle */
};

bool geometry_build(const struct scene *scene, struct geometry *geometry, struct error *error);
void geometry_free(struct geometry *geometry);
