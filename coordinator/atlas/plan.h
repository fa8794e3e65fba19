/* Where everything would go at one density. */
#pragma once

#include "coordinator/atlas/uv_variant.h"

/* What becomes of one shape. */
struct mesh_plan {
    double *densities;           /* owned: for each object, texels to a unit of the shape */
    size_t first_kept;           /* the objects before this one get generated UVs */
    const char *problem;         /* of the authored UVs at the smallest object, or NULL */
    struct uv_variant *variants; /* owned */
    size_t variant_count;
};

struct atlas_plan {
    const struct welded_meshes *meshes;
    struct pack_options options;
    double density; /* texels to a unit of the scene */
    double texels;  /* about how many it takes */

    struct mesh_plan *mesh_plans; /* owned: for each shape */
    struct chart_bitmap *bitmaps; /* those of all editions in their order, which still own them */
    size_t bitmap_count;
    struct packing packing;
};

/* Given the first three fields, unwraps the shapes that need it and makes all but the packing. False, before any memory
 * is taken for texels, if there would be more than `max_texels`. */
bool plan_make(struct atlas_plan *plan, double max_texels);
void plan_free(struct atlas_plan *plan);

/* Fills all but the atlas's density. */
void plan_assemble_atlas(const struct atlas_plan *plan, struct atlas *atlas);
