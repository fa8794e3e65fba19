/* The atlas of an update: objects that have not changed keep their charts and places. */
#pragma once

#include "coordinator/update/bake_state.h"
#include "coordinator/update/differences.h"

/* Whether the two jobs make their pages in the same way. */
bool jobs_can_share_atlas(const struct job *earlier, const struct job *later);

/* Fills the atlas of `unwrapped`, lays it out and finds its `kept` texels. If no object is kept, the atlas is a fresh
 * one. `differences` is NULL if they are not known. */
bool atlas_update(const struct bake_state *earlier, const struct imported_scene *imported,
                  const struct surface_differences *differences, const struct occluder_source *source,
                  struct unwrapped_scene *unwrapped, struct warnings *warnings, struct error *error);
