/* Objects whose faces point inwards by mistake. */
#pragma once

#include "coordinator/geometry/occluders.h"
#include "coordinator/import/model/model.h"

void warn_of_inside_out_objects(const struct model *model, const struct occluders *occluders,
                                struct warnings *warnings);
