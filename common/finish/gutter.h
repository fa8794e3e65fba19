/* Fills the gutter, which is the ring of empty texels that touch a chart. */
#pragma once

#include "common/finish/finish.h"
#include "common/survey/gbuffer.h"

/* Each gutter texel copies the light, the source and the owner of a texel beside it. */
void fill_gutters(const struct gbuffer *gbuffer, const struct lightmap *map, uint32_t *sources, uint32_t *owners);
