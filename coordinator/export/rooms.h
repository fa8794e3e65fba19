/* Finds the rooms of a scene, each of which gets a reflection probe. */
#pragma once

#include "common/box.h"
#include "coordinator/export/primary_rays.h"

/* In the flat scene's space. */
struct room {
    vec3 position; /* from which it is seen */
    struct box box;
};

/* Returns the job's `reflections`, or else the rooms that it finds, for the caller to free. */
struct room *rooms_find(const struct primary_rays *rays, size_t *count);
