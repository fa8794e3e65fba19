/* Under `--watch --update`, shows an edit in the viewer before the trial runs have found what it changed. This rank's
 * processors trace a few paths for the texels that are nearest to it. That light goes to the viewer alone. */
#pragma once

#include "coordinator/viewer/viewer.h"

struct preview;

/* Shows the scene, and then its preview. The result holds the scene's BVH, so that the update need not build it again.
 * Destroy it before what the arguments point to. The viewer goes on showing the scene. */
struct preview *preview_show(struct viewer *viewer, const struct viewer_scene *scene,
                             const struct imported_scene *earlier);

/* `preview` may be NULL. */
void preview_destroy(struct preview *preview);
