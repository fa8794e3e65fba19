/* What the CPU back end makes of a scene's triangles. */
#pragma once

#include "common/tracer.h"
#include "kernels/surface.h"

enum { BLOCKER_CUBES = 1 << 15 };

struct geometry {
    struct tracer *tracer;
    struct plate *plates; /* one a triangle */
    uint32_t blank;       /* a plate after them, which blocks nothing */
    float cube_scale;     /* cubes to a unit of length, such that the surfaces cross about BLOCKER_CUBES of them */
    uint64_t edition;     /* never the same for two */
};

bool geometry_build(const struct scene *scene, struct geometry *geometry, struct error *error);
void geometry_free(struct geometry *geometry);
