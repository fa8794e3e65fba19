/* Tells a sealed space from a crack that is merely dark. */
#pragma once

#include "coordinator/survey/ground.h"

/* A point above the stand: half a texel, or half way to whatever is over it. */
vec3 ground_lookout(const struct ground *ground, const struct stand *stand);

/* Whether three texels over the stand are clear, and it is not between the backs of single-sided walls. */
bool ground_is_roomy(const struct ground *ground, const struct stand *stand);

/* Whether the stand is in a space whose walls face it, and from which random walks find no way to the
 * sky or into view of the point `outside`. A third of the rays across it must be `breadth` texels long, or it is only a
 * crack. */
bool ground_is_sealed(const struct ground *ground, const struct stand *stand, vec3 outside, float breadth);
