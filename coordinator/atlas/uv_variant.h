/* A UV variant is one set of lightmap UVs for a mesh, with the objects that share it. Instanced objects share
 * subatlases: rectangles of packed charts, of which each object gets a copy at its own size. */
#pragma once

#include "coordinator/atlas/pack.h"
#include "coordinator/atlas/welded_mesh.h"

/* The settings that all pages share, in texels. */
struct pack_options {
    uint32_t side;    /* the longest that a page may have */
    uint32_t padding; /* between charts; half of it is kept round the page's edge */
    bool is_thrifty;  /* whether narrow charts may have under the full density, as they may if the job gives none */
};

enum uv_variant_kind {
    VARIANT_SINGLE,    /* There is one object, whose charts are packed straight onto the pages. */
    VARIANT_INSTANCED, /* The charts are packed into subatlases. */
    VARIANT_AUTHORED,  /* Each chart of the authored UVs is a subatlas. */
};

struct uv_variant {
    enum uv_variant_kind kind;
    const struct welded_mesh *mesh;
    const struct atlas_object *objects; /* a range of the mesh's objects */
    size_t object_count;

    struct chart_set cut;      /* the mesh's charts after cutting; empty if none had to be cut */
    struct texel_fit *fits;    /* owned; for each chart, at the smallest object's size */
    uint32_t *slots;           /* owned; for each generated chart, as share_texels gives them */
    struct packing subatlases; /* of the slots, for VARIANT_INSTANCED */
    uint32_t subatlas_padding;
    size_t subatlas_count;

    /* The bitmaps go onto the pages. There is one for each slot of a single object, or else one for each subatlas
     * of each object. */
    struct chart_bitmap *bitmaps; /* owned */
    struct texel_fit *boxes;      /* owned; one for each bitmap of a subatlas */
    size_t bitmap_count;
};

/* Estimates the texels that charts take with their padding, as a quadratic in the density. */
struct texel_estimate {
    double coefficients[3];
};

struct texel_estimate texel_estimate_of(const struct welded_mesh *mesh, bool kept, uint32_t padding);
double texel_estimate_at(struct texel_estimate estimate, double density);

/* Makes a variant for the first of these objects and as many of the following ones as can share it. `densities` has
 * each object's texels per unit of the mesh, in rising order. */
struct uv_variant uv_variant_create(const struct welded_mesh *mesh, bool kept, const struct atlas_object *objects,
                                    const double *densities, size_t count, struct pack_options options);
const struct chart_set *uv_variant_charts(const struct uv_variant *variant);

/* Returns the size in texels, without the padding round it. */
point uv_variant_subatlas_size(const struct uv_variant *variant, size_t subatlas);
void uv_variant_free(struct uv_variant *variant);
