/* Texel validity: marks the texels that are buried in or cut by other geometry, and chooses where their samples start,
 * so that no light or shadow leaks. */
#pragma once

#include "common/survey/curvature_lift.h"
#include "common/survey/decals.h"

/* `block` is a box of whole tiles on a page. Returns the validity of each of its texels, in the order of their numbers,
 * for the caller to free. With `cells_alone` they have only the flags for the light cache, which takes a third of the
 * time. */
struct texel_validity *find_block_validity(const struct curvature *curvature, const struct decals *decals,
                                           const struct layout *layout, uint32_t page, struct texel_box block,
                                           bool cells_alone, size_t *count);
