/* What the pilot's paths saw. */
#pragma once

#include "coordinator/import/model.h"

enum { VISITS_A_PATH = 3 };

/* A point of a path, and what its two rays found there. Light is brightness, as radiance. */
struct visit {
    uint32_t key;  /* of its cell */
    uint32_t cell; /* NONE for a point that the path did not reach */
    uint32_t bin;  /* of its own ray's direction */
    float albedo;
    float light; /* by its shadow ray */
    float found; /* by its own ray, of sky or emitters */
    float tint;  /* on that ray */
};

/* The points of a path follow each other. The last only ends the ray before it, and has no ray of its own. */
struct visits {
    struct visit (*paths)[VISITS_A_PATH + 1]; /* owned */
    size_t path_count;
};

double lightmapped_area(const struct model *model, const struct scene *scene);

/* Traces `path_count` paths, from places spread evenly over the lightmapped surfaces. */
bool visits_trace(const struct model *model, const struct scene *scene, struct visits *visits, struct error *error);
