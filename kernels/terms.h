/* The terms (channels of four floats) that are summed for a texel or probe, and the passes that its samples fall into.
 */
#pragma once

#include "kernels/scene.h"

/* A texel's sums are a row of vec4 terms: these two, then those of each layer asked for, in the order of enum layer.
 * Each has RGB irradiance summed over the samples, and in w the estimated variance of that sum's brightness. */
enum {
    TERM_DIRECT,  /* straight from lamps, emitters and a sky image: this light can have hard edges */
    TERM_BOUNCED, /* the rest, a plain sky included */
    BASIC_TERMS,
};

/* LAYER_DIRECTIONAL: RGB irradiance times the x, y and z of the direction that it comes from, a term each.
 * LAYER_SHADOWMASK: for each channel, 1 where the mixed light that has it is in view.
 * LAYER_OCCLUSION: in x, 1 where a cosine-distributed ray is clear for the occlusion distance. */
INLINE uint32_t layer_first_term(uint32_t layers, uint32_t layer)
{
    uint32_t before = layers & (layer - 1);
    return BASIC_TERMS + (before & LAYER_DIRECTIONAL ? 3 : 0) + (before & LAYER_SHADOWMASK ? 1 : 0)
           + (before & LAYER_OCCLUSION ? 1 : 0);
}

INLINE uint32_t texel_term_count(uint32_t layers)
{
    return layer_first_term(layers, 2 * LAYER_OCCLUSION);
}

/* A probe has a term for each spherical harmonic of RGB radiance; the first has a variance in w. */
enum { PROBE_TERMS = 9 };

/* Samples fall into passes: the first 16, then as many again as are done, up to a cap. */
enum { FIRST_PASS = 16, LARGEST_PASS = 1 << 16 };

/* `first_sample` is the start of a pass. */
INLINE uint32_t pass_size(uint32_t first_sample)
{
    return first_sample < FIRST_PASS ? FIRST_PASS : first_sample < LARGEST_PASS ? first_sample : LARGEST_PASS;
}
