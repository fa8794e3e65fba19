/* Factors that bring lux and nits into the range of a screen. */
#pragma once

#include "coordinator/finish/finish.h"

/* The value that `share` of them do not exceed; 0 if there are none. Sorts them. */
float quantile(float *values, size_t count, double share);

/* The same for the strongest channel of the texels that have any light, in lux. */
float lightmaps_quantile(const struct lightmaps *lightmaps, double share);

/* A power of two, so that it rounds nothing and seldom changes from one bake to the next. */
float exposure_for_lightmaps(const struct lightmaps *lightmaps);
