/* How far samples may rise towards the curved surface that a triangle's normals describe. */
#pragma once

#include "coordinator/survey/parcel.h"

/* Of FULL_LIFT. `hemmed` says that other geometry may be within a texel; `sites` are those of its footing. */
uint8_t find_lift(const struct ground *ground, const struct parcel *parcel, const struct stand *anchor, bool hemmed,
                  unsigned sites);
