/* Open Image Denoise, kept within what the samples allow. */
#pragma once

#include "coordinator/finish/atrous_filter.h"
#include "coordinator/finish/oidn.h"

/* Improves a signal of one term that the built-in filter made from `raw`. `total` is all of the page's light. */
bool oidn_pass_run(struct oidn *oidn, const struct filter_features *features, const vec4 *raw, const vec3 *total,
                   struct signal *signal, struct error *error);
