/* A decal stands for paint, so it must not shade the surface that it lies on. That surface's samples start over it. */
#pragma once

#include "coordinator/survey/boxes.h"
#include "coordinator/survey/parcel.h"

struct decals {
    const struct ground *ground;
    uint32_t *triangles; /* owned */
    size_t count;
    struct box_tree tree; /* of those; it points to this struct, which must not move */
};

void decals_find(struct decals *decals, const struct ground *ground);
void decals_free(struct decals *decals);

/* The footing with VALIDITY_OVER_DECAL and a height if a decal lies over the texel and no obstacle is in the way, and
 * otherwise as it was. */
struct texel_validity lift_over_decals(const struct decals *decals, const struct parcel *parcel,
                                       const struct stand *anchor, struct texel_validity validity);
