/* Which parts of a scene's surfaces count as obstacles for the survey, the atlas's cuts and the finishing. */
#pragma once

#include "kernels/scene.h"

/* A view of the scene for a tracer, in which a surface casts only if some of it may block light, and blended alpha has
 * become an alpha test. It owns its surfaces and materials, and shares every other array with the scene. */
struct scene *occluder_view_create(const struct scene *scene);
void occluder_view_free(struct scene *view);
