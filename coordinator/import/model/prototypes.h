/* Decides which instances share a prototype in the flat scene. The others get triangles of their own in world space,
 * which texels need, and which are quicker to trace. */
#pragma once

#include "coordinator/import/model/model.h"

/* Sets the `prototype` of each instance that is to share one, its primitive's `bounds`, and the model's
 * `prototype_count`. */
void prototypes_assign(struct model *model);
