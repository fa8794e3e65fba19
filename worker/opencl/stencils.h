/* Cuts the stencils of a scene's see-through triangles. */
#pragma once

#include <stddef.h>

#include "kernels/scene.h"
#include "kernels/stencil.h"

/* One for each triangle whose surface may pass rays, in their order. The caller frees them. */
struct stencil *stencils_cut(const struct scene *scene, size_t *count);
