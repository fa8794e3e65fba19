/* The survey, which finds the validity of every texel (texel_validity.h) and probe before any light is traced. */
#pragma once

#include "common/tasks/tasks.h"

struct survey {
    struct texel_validity *validities; /* owned; one for each texel */
    uint8_t *valid_probes;             /* owned; one for each probe, and 0 if that is inside a solid */
};

/* `helpers` is as for tasks_run. */
void survey_scene(const struct occluders *occluders, const struct layout *layout, struct messages *helpers,
                  struct survey *survey);
void survey_free(struct survey *survey);
