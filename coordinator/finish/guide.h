/* Which texels of a page may share their light. */
#pragma once

#include "coordinator/finish/finish.h"
#include "coordinator/survey/plot.h"

enum heading { HEADING_RIGHT, HEADING_DOWN, HEADING_DOWN_RIGHT, HEADING_DOWN_LEFT, HEADINGS };

/* All arrays are owned, and by rows. */
struct guide {
    int width, height;
    uint8_t (*reaches)[HEADINGS]; /* how many steps lead on from each over one open surface */
    vec3 *normals;                /* interpolated */
};

void guide_create(struct guide *guide, const struct plot *plot, const struct lightmap *map);
void guide_free(struct guide *guide);

/* One step, as a difference of indices. */
static inline size_t guide_stride(const struct guide *guide, enum heading heading)
{
    return heading == HEADING_RIGHT ? 1
                                    : guide->width + (heading == HEADING_DOWN_RIGHT) - (heading == HEADING_DOWN_LEFT);
}
