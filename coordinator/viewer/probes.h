/* The probe volume, by which the page lights what has no lightmap. The bake must be finished. Each function returns
 * bytes for the caller to free, or none if there is no volume. */
#pragma once

#include "coordinator/viewer/viewer_scene.h"

/* The cells as in an export, and then four floats: the root's lowest corner and its side. */
struct bytes probes_pack_cells(const struct viewer_scene *scene);

/* Each probe's harmonics in the mix that is shown, as floats. */
struct bytes probes_pack_light(const struct viewer_scene *scene);
