/* Warns of objects whose faces point inwards by mistake, and which would bake black. */
#pragma once

#include "common/geometry/occluders.h"
#include "coordinator/import/model/model.h"

void warn_of_inside_out_objects(const struct document *document, const struct model *model,
                                const struct occluders *occluders, struct warnings *warnings);
