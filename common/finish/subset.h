/* What finishing does differently for a subset of a layout, such as a light group's texels. */
#pragma once

#include "common/finish/finish.h"

/* Returns the G-buffer of one of the subset's pages, from that of the whole layout's page. It clips no triangle and
 * traces no ray. */
struct gbuffer subset_gbuffer(const struct gbuffer *whole, const struct occluders *occluders,
                              const struct layout *subset);

/* Makes the texels that the subset lacks black, and keeps the dilation from covering them. `owners` is as in fill.h. */
void subset_blacken_absent(const struct layout *whole, uint32_t page, const struct lightmap *map, uint32_t *owners);
