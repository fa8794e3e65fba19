/* Divides the texels into the cells of the light cache (kernels/light_cache_tables.h). */
#pragma once

#include "common/survey/gbuffer.h"

/* Gives texels of the block a cell and makes some of them candidates for its anchor, in the flags of `validities`.
 * Only those that are `cacheable` get one. Both arrays are laid out as the G-buffer is. */
void mark_cache_cells(const struct gbuffer *gbuffer, struct texel_box block, const bool *cacheable,
                      struct texel_validity *validities);
