/* Chooses the texels that the trial runs trace. On a GPU their time goes to each texel, and hardly to its paths. So
 * where the light can change only smoothly, one texel of each 2 x 2 is traced, and stands for the others. */
#pragma once

#include "common/layout.h"
#include "common/sums.h"

/* It owns its arrays. A zeroed one is empty. */
struct trial_texels {
    uint8_t *is_traced; /* for each texel */
    uint32_t *rows;     /* for each texel, the number among the traced ones of the one that stands for it */
    uint32_t *texels;   /* for each of those, its number among all */
    uint32_t count;     /* of the traced ones */
};

/* All texels in `zone`, which has a mask for each tile, are traced. If it is NULL, or if that would leave over half of
 * the texels, every texel is. `samples` has the earlier bake's count for each texel. */
struct trial_texels trial_texels_choose(const struct layout *layout, const struct texel_validity *validities,
                                        const uint32_t *samples, const struct tile_mask *zone, uint32_t seed);
void trial_texels_free(struct trial_texels *trial);
