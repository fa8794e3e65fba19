/* The denoising pass that runs Open Image Denoise, and limits its result to what the samples' variance allows. */
#pragma once

#include "common/finish/atrous_filter.h"
#include "common/finish/oidn.h"

/* Improves a signal of one term, which the built-in filter has made from `raw`. `total` is the page's whole
 * irradiance. */
bool oidn_pass_run(struct oidn *oidn, const struct filter_features *features, const vec4 *raw, const vec3 *total,
                   struct signal *signal, struct error *error);
