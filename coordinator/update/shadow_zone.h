/* The texels on which changed surfaces could cast or lift a hard shadow. Such a shadow may be smaller than a texel. */
#pragma once

#include "coordinator/update/bake_state.h"
#include "coordinator/update/differences.h"

/* Returns a mask for each of the layout's tiles, for the caller to free, or NULL if there are too many sources to tell.
 * `light` is the later state's scene with the sources that both states have. */
struct tile_mask *find_shadow_zone(const struct bake_state *later, const struct scene *light,
                                   const struct surface_differences *differences, const struct layout *layout);
