/* Finds backdrops: sky domes and sky boxes, which are unlit meshes that enclose the whole level. An engine draws one
 * as the sky, so it must not block the sun or take texels. */
#pragma once

#include "coordinator/import/model/hierarchy.h"

/* Lists the backdrops among the model's first `count` instances in `model->backdrops`, and names them in a warning.
 * A node whose rule says `bake: true` is never a backdrop. */
void backdrops_find(const struct hierarchy *hierarchy, struct model *model, size_t count, struct warnings *warnings);

bool instance_is_backdrop(const struct document *document, const struct model *model, const struct instance *instance);
