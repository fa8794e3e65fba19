/* Stops light from leaking under thin walls that a chart could not be cut along. */
#pragma once

#include "common/finish/fill.h"
#include "common/finish/slivers.h"

/* Gives the darker side's light to the texels that lookups read from both sides of a wall. `sources` says whose light
 * each texel of the page shows by now, or is NONE, and `owners` is as fill_page returns it. A side that has no texel of
 * its own is added to `slivers`. */
void fix_wall_leaks(const struct gbuffer *gbuffer, const struct lightmap *map, const uint32_t *sources,
                    uint32_t *owners, struct slivers *slivers);
