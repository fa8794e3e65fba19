/* Takes the noise out of one page. */
#pragma once

#include "coordinator/finish/finish.h"
#include "coordinator/finish/oidn.h"
#include "coordinator/geometry/uv_lookup.h"
#include "coordinator/survey/gbuffer.h"

/* The lightmap holds raw means until then. With no `oidn` the built-in filter works alone. */
bool denoise_page(const struct gbuffer *gbuffer, const struct uv_lookup *uv_lookup, const struct sums *sums,
                  struct oidn *oidn, struct lightmap *map, struct error *error);
