/* One set of UVs for a shape, with the objects that use it. */
#pragma once

#include "coordinator/atlas/pack.h"
#include "coordinator/atlas/welded_mesh.h"

/* What every page has in common. */
struct pack_options {
    uint32_t side;    /* the longest */
    uint32_t padding; /* between charts, and half of it round the page */
};

enum uv_variant_kind {
    VARIANT_SINGLE,    /* one object, whose charts go straight onto the pages */
    VARIANT_INSTANCED, /* charts packed into sheets, of which each object gets a copy at its own size */
    VARIANT_AUTHORED,  /* authored UVs: the same, with each chart a sheet */
};

struct uv_variant {
    enum uv_variant_kind kind;
    const struct welded_mesh *mesh;
    const struct atlas_object *objects; /* some of the shape's */
    size_t object_count;

    struct chart_set cut;      /* the shape's charts, if they had to be cut */
    struct texel_fit *fits;    /* owned: for each chart, at the smallest object */
    struct packing subatlases; /* of those, if they are shared */
    uint32_t subatlas_padding;
    size_t subatlas_count;

    /* What goes onto the pages: each chart of an object alone, or else each sheet of each object. */
    struct chart_bitmap *bitmaps; /* owned */
    struct texel_fit *boxes;      /* owned: for each sheet's stencil */
    size_t bitmap_count;
};

/* The texels that charts take with their padding, roughly, as a polynomial in the density. */
struct texel_estimate {
    double coefficients[3];
};

struct texel_estimate texel_estimate_of(const struct welded_mesh *mesh, bool kept, uint32_t padding);
double texel_estimate_at(struct texel_estimate estimate, double density);

/* An edition for the first of these objects, and as many after it as can share. `densities` has, for each, the texels
 * to a unit of the shape, in rising order. */
struct uv_variant uv_variant_create(const struct welded_mesh *mesh, bool kept, const struct atlas_object *objects,
                                    const double *densities, size_t count, struct pack_options options);
const struct chart_set *uv_variant_charts(const struct uv_variant *variant);

/* Without the padding round it. */
point uv_variant_subatlas_size(const struct uv_variant *variant, size_t subatlas);
void uv_variant_free(struct uv_variant *variant);
