/* Whether a place is inside a solid, or under the floor. */
#pragma once

#include "coordinator/survey/ground.h"

/* Whether the stand is inside a solid whose wall is within a few texels, or just underground. */
bool ground_buries(const struct ground *ground, const struct stand *stand);

/* Whether nearly all rays from a point, level with it or on the side of `up`, leave a solid that they never entered. */
bool ground_encloses(const struct ground *ground, vec3 point, vec3 up, uint32_t passed_group);

/* Whether any of many rays from a point that seems enclosed gets out through an opening. */
bool ground_has_way_out(const struct ground *ground, vec3 point, vec3 up, uint32_t passed_group);

/* Whether the stand is just under a floor of no thickness, on something that is sunk in it and reaches no other. */
bool ground_is_underground(const struct ground *ground, const struct stand *stand);
