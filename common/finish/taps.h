/* Which texels the bilinear lookups on one side of a wall read. */
#pragma once

#include "common/survey/gbuffer.h"

/* Sets of texels have a bit for each in the square of TAP_SIDE round one, by rows. */
enum { TAP_RADIUS = 2, TAP_SIDE = 2 * TAP_RADIUS + 1, TAP_COUNT = TAP_SIDE * TAP_SIDE };

static inline int tap_dx(int tap)
{
    return tap % TAP_SIDE - TAP_RADIUS;
}

static inline int tap_dy(int tap)
{
    return tap / TAP_SIDE - TAP_RADIUS;
}

/* The index, on a page of this width, of a texel in the square round (x, y). It must be on the page. */
static inline size_t tap_index(uint32_t width, int x, int y, int tap)
{
    return (size_t)(y + tap_dy(tap)) * width + x + tap_dx(tap);
}

/* The set round the texel that a lookup at a point on it reads. */
uint32_t taps_at(const struct gbuffer *gbuffer, const struct texel_footprint *footprint,
                 const struct texel_point *point);

/* The same for the lookups at the foot of each wall that is near the point and in view of it. */
uint32_t taps_at_walls(const struct gbuffer *gbuffer, const struct texel_footprint *footprint,
                       const struct texel_point *point);
