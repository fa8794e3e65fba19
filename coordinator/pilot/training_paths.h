/* The paths that train the guide. Where they go does not depend on the lights, so they can be shaded again after an
 * edit without being traced again. */
#pragma once

#include <stdatomic.h>

#include "coordinator/pilot/starts.h"
#include "kernels/random.h"
#include "kernels/world.h"

enum { RAYS_A_PATH = 3 };

/* A vertex of a training path. The last one only ends the ray before it, and has no ray of its own. */
struct training_vertex {
    uint32_t key;   /* of its cell */
    uint32_t cell;  /* NONE for a point that the path did not reach; else 0, until the cells are assigned */
    uint32_t place; /* of its radiance record, among those of its cell */
    struct hit hit; /* of its continuation ray */
};

/* What a vertex's two rays found, as the brightness of radiance. */
struct radiance_record {
    uint32_t bin;       /* of the continuation ray's direction */
    uint32_t next_cell; /* of that ray's hit; 0 if nothing is known there */
    float light;        /* by the shadow ray */
    float found;        /* by the continuation ray: emission and direct light at its hit */
    float reflectance;  /* the factor on the indirect light at that hit */
};

/* What is needed to sample a vertex's light again. It is zero for a path's first vertex, which uses no cut. */
struct light_record {
    struct receiver receiver;
    float fraction; /* the random number that chooses the light */
    float weight;   /* 1, until cuts_learn weighs it */
};

/* A zeroed one is empty. It must not move, since its tracer points into it. */
struct training_paths {
    struct world world; /* the scene is borrowed */
    struct tracer *tracer;
    struct surface_point *starts; /* as spread_starts gives them */
    struct training_vertex (*paths)[RAYS_A_PATH + 1];
    size_t path_count;
    atomic_ullong *rays; /* owned; how many it has traced */
};

/* A hash of all that decides where so many paths go. */
uint64_t training_paths_key(const struct start_surfaces *surfaces, size_t path_count);

/* Sets the scene. Once the paths are traced, it may be any scene that has the same training_paths_key. */
void training_paths_set_scene(struct training_paths *training, const struct scene *scene);

/* Traces the paths, from places spread over those surfaces. */
bool training_paths_trace(struct training_paths *training, const struct start_surfaces *surfaces, size_t path_count,
                          struct error *error);

/* Fills in the records. Those of a cell begin at its entry in `firsts`. `light_records` may be NULL. */
void training_paths_shade(const struct training_paths *training, const size_t *firsts, struct radiance_record *records,
                          struct light_record *light_records);

/* Names the continuation ray of one vertex. */
struct training_ray {
    uint32_t path, bounce;
};

struct replayed_ray {
    struct receiver receiver; /* that it leaves */
    struct ray ray;
};

/* Works a ray out again from its path's hits, and traces nothing. */
struct replayed_ray training_paths_replay(const struct training_paths *training, struct training_ray which);

/* Traces one more ray, and returns what a radiance record's `found` would be. */
float training_paths_radiance(const struct training_paths *training, struct receiver receiver, vec3 direction,
                              struct sequence sequence);
void training_paths_free(struct training_paths *training);
