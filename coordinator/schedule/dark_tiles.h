/* Finds the tiles in which the light cache has found no light at all, as in the sealed spaces of a building. A texel's
 * own samples are too few to tell such a place from one that only rare paths light. A tile's anchors have traced
 * thousands of paths, most of which ended in the sum of hundreds more. */
#pragma once

#include "common/layout.h"
#include "coordinator/schedule/progress.h"

/* This phase and those before it decide. */
enum { DARKNESS_PHASE = 2 };

/* Returns for each texel whether its tile is dark. The caller frees that. The phase must be frozen. */
bool *find_dark_tiles(const struct layout *layout, const struct cache_progress *cache);
