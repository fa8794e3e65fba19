/* The probes, which the page draws, and by which it lights what has no lightmap. Each function returns bytes for the
 * caller to free, or none if the bake has no such thing. */
#pragma once

#include "coordinator/viewer/viewer_scene.h"

/* Four floats for each probe: its position, and 1 if it is valid or 0 if it is inside a solid. */
struct bytes probes_pack_places(const struct viewer_scene *scene);

/* The volume's cells as in an export, and then four floats: the root's lowest corner and its side. */
struct bytes probes_pack_cells(const struct viewer_scene *scene);

/* Each probe's harmonics in the mix that is shown, as floats. The bake must be finished. */
struct bytes probes_pack_light(const struct viewer_scene *scene);
