/* Denoises one page with the built-in filter, then Open Image Denoise if it is given, and then shrinkage. */
#pragma once

#include "common/finish/finish.h"
#include "common/finish/oidn.h"
#include "common/geometry/uv_lookup.h"
#include "common/survey/gbuffer.h"

/* The lightmap must hold the raw means, which are replaced. If `oidn` is NULL, that pass is left out. */
bool denoise_page(const struct gbuffer *gbuffer, const struct uv_lookup *uv_lookup, const struct sums *sums,
                  struct oidn *oidn, struct lightmap *map, struct error *error);
