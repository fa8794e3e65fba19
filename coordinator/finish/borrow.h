/* Help for texels that the filter found too few others for: those of small, narrow or crumpled charts. */
#pragma once

#include "coordinator/finish/filter.h"
#include "coordinator/survey/finder.h"

/* Takes a filtered signal of one term. */
void borrow_light(const struct plot *plot, const struct finder *finder, const struct guide *guide,
                  const uint8_t *states, struct signal *signal);
