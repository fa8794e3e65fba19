/* Assigns the shadowmask's four channels to the mixed lights. */
#pragma once

#include "coordinator/import/model/model.h"

/* On entry, a lamp that should be mixed has any mask_channel but NONE. On return it has its own channel, or NONE if
 * there is no shadowmask or stronger lamps within its range have taken all four. */
bool shadowmask_assign(struct lamp *lamps, size_t count, const struct job *job, struct warnings *warnings,
                       struct error *error);
