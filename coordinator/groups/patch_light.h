/* Estimates each light group's irradiance on each patch, to within a factor of a few. */
#pragma once

#include "coordinator/groups/patches.h"
#include "coordinator/import/imported_scene.h"

/* Returns the brightness in lux, as [patch][group], for the caller to free. Adds the rays that it traced to `*rays`. */
float *patch_light_estimate(const struct light_patches *patches, const struct imported_scene *imported, uint64_t *rays);
