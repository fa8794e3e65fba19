/* What the steps of filling read and find for one band of a page. They only choose whose light each texel shows, and
 * fill_page then copies it. */
#pragma once

#include "common/finish/slivers.h"
#include "common/survey/gbuffer.h"

/* A band's leaks depend on the gutter two rows off, that on buried texels a row further, and those on two more. */
enum { LEAK_MARGIN = 2, GUTTER_MARGIN = 3, FILL_MARGIN = 5 };

/* One texel takes the light of another. Both are row-major on the page. */
struct light_copy {
    uint32_t from, to;
};

struct band_fill {
    struct texel_box band;
    struct gbuffer gbuffer; /* of the band and FILL_MARGIN rows round it; the arrays here have the same window */
    struct lightmap map;    /* borrowed; it has only the irradiance, the samples and the states */

    /* These are owned. */
    uint32_t *sources;         /* for each texel, the one in the window whose light it shows, or NONE */
    uint32_t *owners;          /* see fill.h */
    struct light_copy *copies; /* that fix leaks, in order */
    size_t copy_count;
    struct slivers slivers;
};

static inline bool band_holds_row(const struct band_fill *fill, int y, int margin)
{
    return y >= fill->band.top - margin && y < fill->band.bottom + margin;
}

/* Gives a source to each buried texel at a solid's edge. */
void fill_buried_texels(const struct band_fill *fill);

/* The gutter is the ring of empty texels that touch a chart. Each gets the source and the owner of one beside it. */
void fill_gutters(const struct band_fill *fill);

/* Stops light from leaking under thin walls that a chart could not be cut along. It gives the darker side's light to
 * the texels that lookups read from both sides. A side that has no texel of its own becomes a sliver. */
void fix_wall_leaks(struct band_fill *fill);
