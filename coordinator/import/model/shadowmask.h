/* Shares the shadowmask's four channels among the mixed lights. */
#pragma once

#include "coordinator/import/model/model.h"

/* Lamps that ask to be mixed come with any mask_channel but NONE. They leave with their own, or with NONE if there is
 * no shadowmask, or if stronger lamps that reach the same places have taken all four. */
bool shadowmask_assign(struct lamp *lamps, size_t count, const struct job *job, struct warnings *warnings,
                       struct error *error);
