/* Under `--watch --update`, shows an edit in the viewer before the trial runs have found what it changed. This rank's
 * processors trace a few paths for the texels that are nearest to it. That light goes to the viewer alone. */
#pragma once

#include "common/parallel.h"
#include "coordinator/viewer/viewer.h"

/* A zeroed one has not begun. */
struct preview {
    struct viewer *viewer;
    struct imported_scene earlier, later;
    const struct layout *layout;
    vec3 factors[MAX_GROUPS]; /* of the mix that the viewer shows */
    struct async_task thread;
};

/* Shows the scene, and returns while a thread traces it. What the arguments point to must last until `thread` has been
 * waited for. */
void preview_start(struct preview *preview, struct viewer *viewer, const struct viewer_scene *scene,
                   const struct imported_scene *earlier);
