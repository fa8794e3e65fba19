/* Fills the gutter, which is the ring of empty texels that touch a chart. */
#pragma once

#include "common/survey/gbuffer.h"
#include "coordinator/finish/finish.h"

/* Each gutter texel copies the light, the source and the owner of a texel beside it. */
void fill_gutters(const struct gbuffer *gbuffer, const struct lightmap *map, uint32_t *sources, uint32_t *owners);
