/* The CPU back end's BVH, and what else it precomputes from a scene's triangles. */
#pragma once

#include "common/tracer/tracer.h"
#include "kernels/surface.h"
#include "worker/cpu/sun_map.h"

enum { OCCLUDER_GRID_CELLS = 1 << 15 };

/* Each fills one cache line. */
struct aligned_spawn_triangle {
    _Alignas(64) struct spawn_triangle spawn;
};

struct cpu_geometry {
    struct tracer *tracer;
    struct aligned_spawn_triangle *spawn_triangles; /* one for each triangle */
    uint32_t blank;                                 /* the index of one more, which blocks nothing */
    float grid_scale;    /* per unit of length, so that surfaces cross about OCCLUDER_GRID_CELLS cells */
    vec3 low, high;      /* of all the triangles */
    uint64_t generation; /* different for each build */
    struct sun_map sun_map;
};

/* Replaces all of it but the sun's map, which is left empty. The scene must outlive it. */
bool cpu_geometry_build(const struct scene *scene, struct cpu_geometry *geometry, struct error *error);
void cpu_geometry_free(struct cpu_geometry *geometry);

bool cpu_splits_pay(const struct scene *scene);
