/* Energy compensation, which restores the mean light of each neighbourhood after shrinkage has changed it. */
#pragma once

#include "common/finish/atrous_filter.h"

struct shrunk_texel {
    size_t at;   /* row-major */
    float share; /* of its light, that was replaced by the prior */
    vec3 before;
    vec4 after;
};

/* The texels that shrinkage has changed in one strip of a page, which is a row of its tiles. */
struct shrunk_strip {
    struct shrunk_texel *texels; /* owned; in row-major order */
    size_t count;
    double sizes; /* the sum of their sides, in scene units */
};

static inline size_t strip_count_of(const struct gbuffer *gbuffer)
{
    return (gbuffer->height + TILE_SIDE - 1) / TILE_SIDE;
}

/* Returns the row-major index at which a strip ends. */
static inline size_t strip_end(const struct gbuffer *gbuffer, size_t strip)
{
    return (strip + 1 < strip_count_of(gbuffer) ? (strip + 1) * TILE_SIDE : (size_t)gbuffer->height) * gbuffer->width;
}

/* Scales the page's shrunk light so that, weighted by area, there is as much as before. */
void compensate_energy(const struct gbuffer *gbuffer, const uint8_t *states, const struct shrunk_strip *strips,
                       vec4 *light);
