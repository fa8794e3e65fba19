/* Lists the scene's objects and materials by name, with their texels and where they are. */
#pragma once

#include "coordinator/atlas/baked_scene.h"

/* Returns a new object with the lists "objects" and "materials". page/link.js gives the type of their entries. */
json_t *describe_objects(const struct baked_scene *baked);
