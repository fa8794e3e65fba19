/* The pilot's paths. Where they go does not depend on the light, so they can be lit again after an edit. */
#pragma once

#include "coordinator/import/model/model.h"
#include "kernels/world.h"

enum { RAYS_A_PATH = 3 };

/* A point of a path. The last of a path only ends the ray before it, and has no ray of its own. */
struct training_vertex {
    uint32_t key;   /* of its cell */
    uint32_t cell;  /* NONE for a point that the path did not reach; else 0, until the cells are assigned */
    uint32_t place; /* of its sighting, among its cell's */
    struct hit hit; /* by its own ray */
};

/* What a point's two rays found. Light is brightness, as radiance. */
struct radiance_record {
    uint32_t bin;       /* of its own ray's direction */
    uint32_t next_cell; /* where that landed; 0 if nothing is known of that */
    float light;        /* by the shadow ray */
    float found;        /* by its own ray, up to the direct light of where it landed */
    float reflectance;  /* the factor on what is bounced there */
};

/* What it takes to pick a point's light again. A zeroed one stands for a path's first point, which uses no cut. */
struct light_record {
    struct receiver receiver;
    float fraction; /* that the pick draws on */
    float weight;   /* 1, until cuts_learn weighs it */
};

/* A zeroed one is empty. It stays at one address, which its tracer knows. */
struct training_paths {
    struct world world; /* the scene is borrowed */
    struct tracer *tracer;
    uint32_t *starts; /* a triangle for each path */
    struct training_vertex (*paths)[RAYS_A_PATH + 1];
    size_t path_count;
};

double lightmapped_area(const struct model *model, const struct scene *scene);

/* A hash of all that decides where so many paths go. */
uint64_t training_paths_key(const struct model *model, const struct scene *scene, size_t path_count);

/* Sets the scene for what follows. Once they are traced, it may be any that has their key. */
void training_paths_set_scene(struct training_paths *training, const struct scene *scene);

/* Traces the paths, from places spread evenly over the lightmapped surfaces. */
bool training_paths_trace(struct training_paths *training, const struct model *model, size_t path_count,
                          struct error *error);

/* The sightings of a cell begin at its entry in `firsts`. So do its glimpses, unless those are NULL. */
void training_paths_shade(const struct training_paths *training, const size_t *firsts, struct radiance_record *records,
                          struct light_record *light_records);
void training_paths_free(struct training_paths *training);
