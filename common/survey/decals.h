/* A decal stands for paint, so it must not shade the surface that it lies on. That surface's samples start over it. */
#pragma once

#include "common/box_bvh.h"
#include "common/survey/footprint.h"

struct decals {
    const struct occluders *occluders;
    uint32_t *triangles; /* owned */
    size_t count;
    struct box_bvh bvh; /* of those; it points to this struct, which must not move */
};

void decals_find(struct decals *decals, const struct occluders *occluders);
void decals_free(struct decals *decals);

/* Returns `validity` with VALIDITY_OVER_DECAL and a height if a decal lies over the texel and no occluder is in the
 * way. Otherwise it is returned unchanged. */
struct texel_validity lift_over_decals(const struct decals *decals, const struct texel_footprint *footprint,
                                       const struct texel_point *texel, struct texel_validity validity);
