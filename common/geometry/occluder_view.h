/* Decides which parts of a scene's surfaces count as occluders for the survey, the atlas's cuts and finishing. */
#pragma once

#include "kernels/scene.h"

/* Returns a view of the scene for a tracer. In it, a surface casts shadows only if some of it may block light, and
 * blended alpha has become an alpha test. It owns its surfaces and materials, and shares every other array with the
 * scene. */
struct scene *occluder_view_create(const struct scene *scene);
void occluder_view_free(struct scene *view);
