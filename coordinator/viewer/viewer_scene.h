/* The parts of a bake that the viewer shows. */
#pragma once

#include "coordinator/atlas/baked_scene.h"
#include "coordinator/groups/parts.h"
#include "coordinator/import/identity.h"

/* It owns none of what it points to. */
struct viewer_scene {
    struct baked_scene
        baked; /* its lightmaps are read only once they are finished; without `factors`, the first scenario is shown */
    struct identity identity;
    const struct warnings *warnings;
    const char *archive; /* the path at which the bake is saved, or NULL */

    /* These are for a bake that is under way. */
    bool ends_with_bake; /* whether the viewer stops when this bake has ended */
    const struct bake_parts *parts;
    const struct progress *progress; /* of each; a preview has none, nor valid probes, and stays in PHASE_PREPARING */
};
