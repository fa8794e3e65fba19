/* Factors that bring lux and nits into the range of a screen. */
#pragma once

#include "coordinator/export/viewpoints.h"

/* Returns the value that `share` of the values do not exceed, or 0 if there are none. It sorts them. */
float quantile(float *values, size_t count, double share);

/* Returns that quantile of the strongest channel of the lit texels, in lux. */
float lightmaps_quantile(const struct lightmaps *lightmaps, double share);

/* Returns the exposure that suits most of the viewpoints, or all the texels if those see no light. It is a power of
 * two, so that it adds no rounding error and seldom changes from one bake to the next. */
float exposure_choose(const struct baked_scene *baked, const struct viewpoints *viewpoints);
