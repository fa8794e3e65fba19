/* The texels that are nearest to an edit, which are the most likely to have changed. */
#pragma once

#include "common/layout.h"
#include "coordinator/import/imported_scene.h"

/* Returns a subset of the later scene's layout with about `most` texels, which are the nearest to the surfaces and
 * lamps that differ. It is empty if none do. */
struct layout texels_nearest_to_edit(const struct imported_scene *earlier, const struct imported_scene *later,
                                     const struct layout *layout, uint32_t most);
