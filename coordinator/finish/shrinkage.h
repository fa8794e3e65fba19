/* Help for texels that the filter found too few others for: those of small, narrow or crumpled charts. */
#pragma once

#include "coordinator/finish/atrous_filter.h"
#include "coordinator/geometry/uv_lookup.h"

/* Takes a filtered signal of one term. */
void shrink_noisy_texels(const struct gbuffer *gbuffer, const struct uv_lookup *uv_lookup,
                         const struct filter_features *features, const uint8_t *states, struct signal *signal);
