/* What the CPU back end makes of a scene's triangles. */
#pragma once

#include "common/tracer/tracer.h"
#include "kernels/surface.h"
#include "worker/cpu/sun_map.h"

enum { BLOCKER_CUBES = 1 << 15 };

/* In one line of the processor's cache. */
struct aligned_spawn_triangle {
    _Alignas(64) struct spawn_triangle spawn;
};

struct geometry {
    struct tracer *tracer;
    struct aligned_spawn_triangle *spawn_triangles; /* one a triangle */
    uint32_t blank;                                 /* a plate after them, which blocks nothing */
    float cube_scale; /* cubes to a unit of length, such that the surfaces cross about BLOCKER_CUBES of them */
    vec3 low, high;   /* of all the triangles */
    uint64_t edition; /* never the same for two */
    struct sun_map sun_map;
};

/* Replaces all of it but the sun's map, which is left empty. The scene must outlive it. */
bool geometry_build(const struct scene *scene, struct geometry *geometry, struct error *error);
void geometry_free(struct geometry *geometry);
