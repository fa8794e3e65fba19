/* Gives back the light that borrowing took from a neighbourhood, or takes back what it gave. */
#pragma once

#include "coordinator/finish/filter.h"

/* What borrowing made of a page. Both arrays are by rows. */
struct loans {
    vec4 *light;
    float *shares; /* of its light that each texel replaced */
};

/* Scales the borrowed light so that it holds as much, by area, as `before` did. */
void settle_loans(const struct plot *plot, const uint8_t *states, const vec4 *before, struct loans loans);
