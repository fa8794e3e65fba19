/* Makes mipmaps of a page, in which each texel has the light of one chart alone. */
#pragma once

#include "common/exr.h"
#include "common/layout.h"

enum { MOST_MIP_LEVELS = 15 };

struct mipmaps {
    struct mip_level {
        struct exr_image image; /* RGB; owned */
        uint32_t *charts;       /* owned; each texel's, or NONE */
    } levels[MOST_MIP_LEVELS];
    uint32_t count;
};

/* The first level is a copy of `image`, which must be dilated. The last is one texel. */
struct mipmaps mipmaps_create(const struct layout *layout, uint32_t page, const struct exr_image *image);
void mipmaps_free(struct mipmaps *mipmaps);

/* Returns the number of levels in which a bilinear lookup within a chart reads no other chart. */
uint32_t mipmaps_clean_levels(uint32_t padding);
