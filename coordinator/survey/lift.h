/* How far samples may rise towards the curved surface that a triangle's normals describe. */
#pragma once

#include "coordinator/survey/parcel.h"

struct bulges {
    const struct ground *ground;
    float *heights;            /* owned; of that surface over each triangle, at the most */
    _Atomic uint8_t *verdicts; /* owned; on whether each is really round, made when first needed */
};

struct bulges bulges_measure(const struct ground *ground);
void bulges_free(struct bulges *bulges);

/* Of FULL_LIFT. `hemmed` says that other geometry may be within a texel; `sites` are those of its footing. */
uint8_t find_lift(const struct bulges *bulges, const struct parcel *parcel, const struct stand *anchor, bool hemmed,
                  unsigned sites);
