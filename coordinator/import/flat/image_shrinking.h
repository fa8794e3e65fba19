/* Shrinks an image with a box filter in linear light, so that its mean albedo and coverage stay the same. */
#pragma once

#include "coordinator/import/gltf/rgba_image.h"

/* What an image's channels mean. */
struct image_meaning {
    bool is_linear;   /* its colours are not sRGB */
    bool has_opacity; /* its alpha is an opacity, so colours count only as far as they are opaque */
    float cutoff;     /* if above 0, a pixel is opaque from this alpha on, and the result's alpha is the coverage */
};

/* Returns a copy of at most the source's size each way. */
struct rgba_image image_shrink(const struct rgba_image *source, uint32_t width, uint32_t height,
                               struct image_meaning meaning);
