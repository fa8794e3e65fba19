/* The pilot's paths. Where they go does not depend on the light, so they can be lit again after an edit. */
#pragma once

#include "coordinator/import/model/model.h"
#include "kernels/world.h"

enum { RAYS_A_PATH = 3 };

/* A point of a path. The last of a path only ends the ray before it, and has no ray of its own. */
struct visit {
    uint32_t key;   /* of its cell */
    uint32_t cell;  /* NONE for a point that the path did not reach; else 0, until the cells are assigned */
    uint32_t place; /* of its sighting, among its cell's */
    struct hit hit; /* by its own ray */
};

/* What a point's two rays found. Light is brightness, as radiance. */
struct sighting {
    uint32_t bin;       /* of its own ray's direction */
    uint32_t next_cell; /* where that landed; 0 if nothing is known of that */
    float light;        /* by the shadow ray */
    float found;        /* by its own ray, up to the direct light of where it landed */
    float reflectance;  /* the factor on what is bounced there */
};

/* What it takes to pick a point's light again. A zeroed one stands for a path's first point, which uses no cut. */
struct glimpse {
    struct receiver receiver;
    float fraction; /* that the pick draws on */
    float weight;   /* 1, until cuts_learn weighs it */
};

/* A zeroed one is empty. It stays at one address, which its tracer knows. */
struct routes {
    struct world world; /* the scene is borrowed */
    struct tracer *tracer;
    uint32_t *starts; /* a triangle for each path */
    struct visit (*paths)[RAYS_A_PATH + 1];
    size_t path_count;
};

double lightmapped_area(const struct model *model, const struct scene *scene);

/* A hash of all that decides where so many paths go. */
uint64_t routes_key(const struct model *model, const struct scene *scene, size_t path_count);

/* Sets the scene for what follows. Once they are traced, it may be any that has their key. */
void routes_enter(struct routes *routes, const struct scene *scene);

/* Traces the paths, from places spread evenly over the lightmapped surfaces. */
bool routes_trace(struct routes *routes, const struct model *model, size_t path_count, struct error *error);

/* The sightings of a cell begin at its entry in `firsts`. So do its glimpses, unless those are NULL. */
void routes_light(const struct routes *routes, const size_t *firsts, struct sighting *sightings,
                  struct glimpse *glimpses);
void routes_free(struct routes *routes);
