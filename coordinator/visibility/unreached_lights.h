/* Warns of lamps, suns and skies whose light reaches nothing that is baked, and names what is in their way. */
#pragma once

#include "common/tracer/tracer.h"
#include "coordinator/import/model/model.h"

/* The tracer may leave out see-through surfaces. */
void warn_of_unreached_lights(const struct document *document, const struct model *model, const struct scene *scene,
                              const struct tracer *tracer, struct warnings *warnings);
