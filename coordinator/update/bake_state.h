/* An update carries what is still right from one state of a job to the next. */
#pragma once

#include "coordinator/atlas/unwrapped_scene.h"
#include "coordinator/groups/parts.h"
#include "coordinator/import/identity.h"

/* A bake at one state of its job. All of it is borrowed, and the last three are NULL if its light
 * cannot be carried over. */
struct bake_state {
    struct imported_scene imported;
    struct identity identity;
    const struct unwrapped_scene *unwrapped;
    const struct survey *survey;
    const struct bake_parts *parts;
    const struct progress *progress;
};
