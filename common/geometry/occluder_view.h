/* Decides which parts of a scene's surfaces count as occluders for the survey, the atlas's cuts and finishing. */
#pragma once

#include "kernels/scene.h"

/* Returns a view of the scene for a tracer. In it, blended alpha has become an alpha test, which glass fails. It owns
 * its materials, and shares every other array with the scene. So it has the scene's BVH too. */
struct scene *occluder_view_create(const struct scene *scene);
void occluder_view_free(struct scene *view);

/* Whether any part of a surface may block light. */
bool occluder_view_may_block(const struct scene *view, const struct surface *surface);
