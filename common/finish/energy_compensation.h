/* Energy compensation, which restores the mean light of each neighbourhood after shrinkage has changed it. */
#pragma once

#include "common/finish/atrous_filter.h"

/* The result of shrinkage on a page. Both arrays are borrowed and row-major. */
struct shrunk_light {
    vec4 *light;
    float *shares; /* the share of each texel's light that was replaced by the prior */
};

/* Scales `shrunk.light` so that, weighted by area, it holds as much light as `before` did. */
void compensate_energy(const struct gbuffer *gbuffer, const uint8_t *states, const vec4 *before,
                       struct shrunk_light shrunk);
