/* The limits on a scene's triangles, vertices and instances. */
#pragma once

#include "coordinator/import/model/hierarchy.h"

/* Checks from the counts alone, before anything is allocated. Gives the triangles with each instance counted. */
bool scene_size_check(const struct hierarchy *hierarchy, uint64_t *all_triangles, struct error *error);

/* Checks the triangles that the flat scene will store, once the model's prototypes are known. */
bool scene_size_check_copies(const struct document *document, const struct model *model, struct error *error);
