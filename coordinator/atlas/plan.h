/* A plan holds every chart's size and position at one texel density. The search for a density makes several. */
#pragma once

#include "coordinator/atlas/uv_variant.h"

/* The plan for one welded mesh. */
struct mesh_plan {
    double *densities;           /* owned; for each object, texels per unit of the mesh */
    size_t first_kept;           /* Objects before this one get generated UVs, and the rest keep their authored ones. */
    const char *problem;         /* what is wrong with the authored UVs on the smallest object, or NULL */
    struct uv_variant *variants; /* owned */
    size_t variant_count;
};

/* The bitmaps of objects that may share pages. */
struct page_set {
    uint32_t number; /* as in struct instance */
    size_t first_bitmap, bitmap_count;
    struct packing packing;
};

struct atlas_plan {
    const struct welded_meshes *meshes;
    struct pack_options options;
    double density; /* texels per unit of the scene */
    double texels;  /* an estimate of how many the plan takes */

    struct mesh_plan *mesh_plans; /* owned; one for each mesh */
    struct chart_bitmap *bitmaps; /* shallow copies of all variants' bitmaps, in order */
    size_t bitmap_count;
    struct page_set *sets; /* owned */
    size_t set_count;
    struct packing packing; /* of all the sets, one after another */
};

/* Given the first three fields, unwraps the meshes that need it and fills in everything but the packings. Returns
 * false, before it allocates any texels, if there would be more than `max_texels`. */
bool plan_make(struct atlas_plan *plan, double max_texels);

/* Makes the plan's packing from those of its sets. */
void plan_join_packings(struct atlas_plan *plan);

/* Makes it from the bitmaps instead, as atlas_build_onto says. Returns the share of all pages that is then taken. */
double plan_pack_onto(struct atlas_plan *plan, const struct used_pages *used, uint32_t alignment);
void plan_free(struct atlas_plan *plan);

/* Fills all of the atlas but its density, from a packed plan. */
void plan_assemble_atlas(const struct atlas_plan *plan, struct atlas *atlas);
