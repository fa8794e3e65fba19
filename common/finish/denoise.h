/* Denoises one page with the a-trous filter, and then shrinkage. */
#pragma once

#include "common/finish/page_buffers.h"
#include "common/geometry/uv_lookup.h"

/* The buffers' lightmap must hold the raw means, which are replaced. This uses up their features and signals. */
void denoise_page(struct page_buffers *buffers, const struct uv_lookup *uv_lookup, const struct sums *sums);
