/* One set of UVs for a shape, with the objects that use it. */
#pragma once

#include "coordinator/atlas/pack.h"
#include "coordinator/atlas/welded_mesh.h"

/* What every page has in common. */
struct paper {
    uint32_t side;    /* the longest */
    uint32_t padding; /* between charts, and half of it round the page */
};

enum edition_kind {
    EDITION_ALONE,  /* one object, whose charts go straight onto the pages */
    EDITION_SHARED, /* charts packed into sheets, of which each object gets a copy at its own size */
    EDITION_KEPT,   /* authored UVs: the same, with each chart a sheet */
};

struct edition {
    enum edition_kind kind;
    const struct shape *shape;
    const struct object *objects; /* some of the shape's */
    size_t object_count;

    struct charting cut;   /* the shape's charts, if they had to be cut */
    struct fit *fits;      /* owned: for each chart, at the smallest object */
    struct packing sheets; /* of those, if they are shared */
    uint32_t sheet_padding;
    size_t sheet_count;

    /* What goes onto the pages: each chart of an object alone, or else each sheet of each object. */
    struct stencil *stencils; /* owned */
    struct fit *boxes;        /* owned: for each sheet's stencil */
    size_t stencil_count;
};

/* The texels that charts take with their padding, roughly, as a polynomial in the density. */
struct bulk {
    double terms[3];
};

struct bulk bulk_of(const struct shape *shape, bool kept, uint32_t padding);
double bulk_at(struct bulk bulk, double density);

/* An edition for the first of these objects, and as many after it as can share. `densities` has, for each, the texels
 * to a unit of the shape, in rising order. */
struct edition edition_create(const struct shape *shape, bool kept, const struct object *objects,
                              const double *densities, size_t count, struct paper paper);
const struct charting *edition_charting(const struct edition *edition);

/* Without the padding round it. */
point edition_sheet_size(const struct edition *edition, size_t sheet);
void edition_free(struct edition *edition);
