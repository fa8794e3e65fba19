/* Denoises one page with the a-trous filter, and then shrinkage. */
#pragma once

#include "common/finish/finish.h"
#include "common/geometry/uv_lookup.h"
#include "common/survey/gbuffer.h"

/* The lightmap must hold the raw means, which are replaced. */
void denoise_page(const struct gbuffer *gbuffer, const struct uv_lookup *uv_lookup, const struct sums *sums,
                  struct lightmap *map);
