/* Where everything would go at one density. */
#pragma once

#include "coordinator/atlas/uv_variant.h"

/* What becomes of one shape. */
struct treatment {
    double *densities;        /* owned: for each object, texels to a unit of the shape */
    size_t first_kept;        /* the objects before this one get generated UVs */
    const char *flaw;         /* of the authored UVs at the smallest object, or NULL */
    struct edition *editions; /* owned */
    size_t edition_count;
};

struct plan {
    const struct shapes *shapes;
    struct paper paper;
    double density; /* texels to a unit of the scene */
    double texels;  /* about how many it takes */

    struct treatment *treatments; /* owned: for each shape */
    struct stencil *stencils;     /* those of all editions in their order, which still own them */
    size_t stencil_count;
    struct packing packing;
};

/* Given the first three fields, unwraps the shapes that need it and makes all but the packing. False, before any memory
 * is taken for texels, if there would be more than `most_texels`. */
bool plan_make(struct plan *plan, double most_texels);
void plan_free(struct plan *plan);

/* Fills all but the atlas's density. */
void plan_publish(const struct plan *plan, struct atlas *atlas);
