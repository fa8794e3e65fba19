/* A look at the geometry round each texel and probe before any light is traced, so that none leaks. */
#pragma once

#include "common/layout.h"
#include "coordinator/import/model.h"

struct survey {
    struct footing *footings; /* one a texel */
    uint8_t *valid_probes;    /* one a probe: 0 inside a solid */
};

/* The same bits on any number of threads. Warns of objects that are probably inside out. */
bool survey_scene(const struct model *model, const struct scene *scene, const struct layout *layout,
                  struct survey *survey, struct warnings *warnings, struct error *error);
void survey_free(struct survey *survey);
