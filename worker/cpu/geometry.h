/* What the CPU back end makes of a scene's triangles. */
#pragma once

#include "common/tracer/tracer.h"
#include "kernels/surface.h"
#include "worker/cpu/sun_map.h"

enum { OCCLUDER_GRID_CELLS = 1 << 15 };

/* In one line of the processor's cache. */
struct aligned_spawn_triangle {
    _Alignas(64) struct spawn_triangle spawn;
};

struct cpu_geometry {
    struct tracer *tracer;
    struct aligned_spawn_triangle *spawn_triangles; /* one a triangle */
    uint32_t blank;                                 /* a plate after them, which blocks nothing */
    float grid_scale;    /* cubes to a unit of length, such that the surfaces cross about OCCLUDER_GRID_CELLS of them */
    vec3 low, high;      /* of all the triangles */
    uint64_t generation; /* never the same for two */
    struct sun_map sun_map;
};

/* Replaces all of it but the sun's map, which is left empty. The scene must outlive it. */
bool cpu_geometry_build(const struct scene *scene, struct cpu_geometry *geometry, struct error *error);
void cpu_geometry_free(struct cpu_geometry *geometry);
