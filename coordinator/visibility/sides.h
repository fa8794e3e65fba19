/* Finds which sides of double-sided triangles can be seen, and so need texels. */
#pragma once

#include "coordinator/import/model/sides.h"

/* The scene is the model's flat one, with its lights. The same result on any number of threads. */
bool sides_find(const struct model *model, const struct scene *scene, struct sides *sides, struct error *error);
