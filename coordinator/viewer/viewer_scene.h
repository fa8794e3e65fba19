/* The parts of a bake that the viewer shows. */
#pragma once

#include "coordinator/atlas/baked_scene.h"
#include "coordinator/atlas/unwrapped_scene.h"
#include "coordinator/import/identity.h"

/* It owns none of what it points to. */
struct viewer_scene {
    struct baked_scene baked; /* its lightmaps are read only once they are finished */
    struct identity identity;
    const struct warnings *warnings;

    /* These are for a bake that is under way, and have an entry for every texel. */
    const struct texel_place *places;
    const struct texel_validity *validities;
    const struct sums *sums;
};
