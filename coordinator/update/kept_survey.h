/* The survey of an update: only new texels, and those near geometry that has changed, are surveyed again. */
#pragma once

#include "coordinator/update/bake_state.h"
#include "coordinator/update/differences.h"

void survey_update(const struct bake_state *earlier, const struct unwrapped_scene *unwrapped,
                   const struct surface_differences *differences, const struct occluders *occluders,
                   struct survey *survey);
