/* Maps a texel to the points on the scene where its paths start. */
#pragma once

#include "kernels/warps.h"

enum { FRAGMENT_PARALLELOGRAM = 1 << 30 }; /* added to `triangle` */

/* A piece of one texel on one triangle: a smaller triangle, or the parallelogram that three corners span. */
struct ALIGNED(16) fragment {
    vec2 corners[3];   /* as barycentrics on the triangle; a parallelogram's sides run from the first */
    uint32_t triangle; /* with FRAGMENT_PARALLELOGRAM */
    float area_cdf;    /* the share of the texel's area in this fragment and those before; 1 for the last */
};

enum { SITE_COUNT = 16, FULL_LIFT = 255 };

enum validity_flag {
    VALIDITY_BURIED = 1,     /* wholly inside a solid: traced as it is, and near the solid's edge filled from outside */
    VALIDITY_CUT = 2,        /* other geometry crosses it */
    VALIDITY_OVER_DECAL = 4, /* its samples start over a decal, and its `lift` is a height for decal_lift_height */
    VALIDITY_UNBLOCKED = 8,  /* nothing stands between its centre and those of its right and lower neighbours */
    VALIDITY_CANDIDATE = 16, /* it may be the anchor of its cell of the light cache */
};

/* The flags' top bits number a texel's cell of the light cache within its aligned square, from 1. 0 is no cell. */
enum { VALIDITY_CELL_SHIFT = 5, MOST_SQUARE_CELLS = 7, CELL_SQUARE = 4 };

/* The places of one quarter of such a square, as a bit for each, row by row. */
INLINE uint32_t quad_places(uint32_t quad)
{
    return 0x33u << (quad % 2 * 2 + quad / 2 * 2 * CELL_SQUARE);
}

/* What the survey found of the geometry round a texel. Its sites are SITE_COUNT fixed points on it, which the survey
 * tests one by one. */
struct texel_validity {
    uint16_t sites; /* a bit for each site that samples may start from; 0: they start anywhere on the texel */
    uint8_t lift;   /* the clear share of curvature_lift, out of FULL_LIFT */
    uint8_t flags;
};

/* In the scene's units, from 2^-20 to nearly 2^12: the byte is a small float, with three bits of mantissa. */
INLINE float decal_lift_height(uint32_t lift)
{
    return (float)(8 + lift % 8) * (float)(1u << lift / 8) * 0x1p-23f;
}

struct surface_point {
    uint32_t triangle;
    vec2 barycentrics;
};

/* Maps the unit square uniformly onto a texel's fragments. */
INLINE struct surface_point sample_texel(const GLOBAL struct fragment *fragments, uint32_t count, vec2 place)
{
    uint32_t low = 0, high = count - 1;
    while (low < high) {
        uint32_t middle = (low + high) / 2;
        if (place.x < fragments[middle].area_cdf)
            high = middle;
        else
            low = middle + 1;
    }
    struct fragment fragment = fragments[low];
    float start = low ? fragments[low - 1].area_cdf : 0;
    place.x = lesser((place.x - start) / (fragment.area_cdf - start), 1.0f);
    if (!(fragment.triangle & FRAGMENT_PARALLELOGRAM))
        place = sample_uniform_triangle(place);
    return (struct surface_point){fragment.triangle & ~FRAGMENT_PARALLELOGRAM,
                                  interpolate2(fragment.corners[0], fragment.corners[1], fragment.corners[2], place)};
}

/* A site's position in the unit square. The lattice has one site in each row and column, and none on a diagonal. */
INLINE vec2 site_position(uint32_t site)
{
    return (vec2){(site + 0.45f) / SITE_COUNT, ((site * 7 + 3) % SITE_COUNT + 0.6f) / SITE_COUNT};
}
