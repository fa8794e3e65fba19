/* Takes the noise out of one page. */
#pragma once

#include "coordinator/finish/finish.h"
#include "coordinator/finish/oidn.h"
#include "coordinator/survey/finder.h"
#include "coordinator/survey/plot.h"

/* The lightmap holds raw means until then. With no `oidn` the built-in filter works alone. */
bool denoise_page(const struct plot *plot, const struct finder *finder, const struct sums *sums, struct oidn *oidn,
                  struct lightmap *map, struct error *error);
