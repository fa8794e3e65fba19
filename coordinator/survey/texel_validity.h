/* The survey, which finds texel validity and probe validity before any light is traced. It marks the texels that are
 * buried in or cut by other geometry, and chooses where their samples start, so that no light or shadow leaks. */
#pragma once

#include "common/layout.h"
#include "common/memory.h"
#include "coordinator/geometry/occluders.h"

struct survey {
    struct texel_validity *validities; /* owned; one for each texel */
    uint8_t *valid_probes;             /* owned; one for each probe, and 0 if that is inside a solid */
};

/* The result is the same on any number of threads. */
void survey_scene(const struct occluders *occluders, const struct layout *layout, struct survey *survey);
void survey_free(struct survey *survey);
