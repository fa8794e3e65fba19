/* Gives back the light that borrowing took from a neighbourhood, or takes back what it gave. */
#pragma once

#include "coordinator/finish/atrous_filter.h"

/* What borrowing made of a page. Both arrays are by rows. */
struct shrunk_light {
    vec4 *light;
    float *shares; /* of its light that each texel replaced */
};

/* Scales the borrowed light so that it holds as much, by area, as `before` did. */
void compensate_energy(const struct gbuffer *gbuffer, const uint8_t *states, const vec4 *before,
                       struct shrunk_light shrunk);
