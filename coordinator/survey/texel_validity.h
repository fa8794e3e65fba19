/* A look at the geometry round each texel and probe before any light is traced, so that none leaks. */
#pragma once

#include "common/layout.h"
#include "common/memory.h"
#include "coordinator/geometry/occluders.h"

struct survey {
    struct texel_validity *validities; /* one a texel */
    uint8_t *valid_probes;             /* one a probe: 0 inside a solid */
};

/* The same bits on any number of threads. */
void survey_scene(const struct occluders *occluders, const struct layout *layout, struct survey *survey);
void survey_free(struct survey *survey);
