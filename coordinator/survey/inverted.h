/* Objects whose faces point inwards by mistake. */
#pragma once

#include "coordinator/import/model/model.h"
#include "coordinator/survey/ground.h"

void warn_of_inverted_objects(const struct model *model, const struct ground *ground, struct warnings *warnings);
