/* Finds the objects whose hidden faces an edit has brought into the open. They have next to no texels there, so they
 * need new charts although they have not changed. */
#pragma once

#include "coordinator/update/bake_state.h"
#include "coordinator/update/differences.h"

/* `successors` has each earlier instance's number in the later model, or NONE. Those of such objects become NONE.
 * `differences` is NULL if they are not known. */
bool drop_uncovered_objects(const struct bake_state *earlier, const struct model *later,
                            const struct surface_differences *differences, const struct occluder_source *source,
                            uint32_t *successors, struct error *error);
