/* Measures the mean texture colours with which a texel converts the light that comes through its surface. See
 * btdf_colour_ratio. */
#pragma once

#include "coordinator/import/model/model.h"

/* Sets `base_map_mean` and `colour_map_mean` in each of the scene's BTDFs that transmits. */
void btdf_means_measure(const struct model *model, struct scene *scene);
