/* Finds which sides of double-sided triangles can be seen, and so need texels. */
#pragma once

#include "coordinator/import/sides.h"

/* The scene is the model's flat one, with its lights. The same result on any number of threads. */
bool sides_find(const struct model *model, const struct scene *scene, struct sides *sides, struct error *error);

/* A hash of which instances are double-sided, which the flat scene does not say. It is never 0. */
uint64_t sides_input_hash(const struct model *model);
