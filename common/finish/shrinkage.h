/* Denoises the texels for which the filter found too few neighbours, as in small, narrow or crumpled charts, by
 * shrinking them towards the light of the surfaces round them. */
#pragma once

#include "common/finish/atrous_filter.h"
#include "common/geometry/uv_lookup.h"

/* The signal must have one term, and must have been filtered. */
void shrink_noisy_texels(const struct gbuffer *gbuffer, const struct uv_lookup *uv_lookup,
                         const struct filter_features *features, const uint8_t *states, struct signal *signal);
