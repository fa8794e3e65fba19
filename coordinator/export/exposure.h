/* Factors that bring lux and nits into the range of a screen. */
#pragma once

#include "common/finish/finish.h"

/* Returns the value that `share` of the values do not exceed, or 0 if there are none. It sorts them. */
float quantile(float *values, size_t count, double share);

/* Returns that quantile of the strongest channel of the lit texels, in lux. */
float lightmaps_quantile(const struct lightmaps *lightmaps, double share);

/* The exposure is a power of two, so that it adds no rounding error and seldom changes from one bake to the next. */
float exposure_for_lightmaps(const struct lightmaps *lightmaps);
