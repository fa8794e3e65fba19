/* Writes the flat scene's vertices and triangles: in world space for most instances, and once for those that share a
 * prototype. */
#pragma once

#include "coordinator/import/model/model.h"

/* What all instances of a primitive share. It has only the vertices that its triangles use. */
struct flat_primitive {
    uint32_t *vertices; /* owned; their indices in the model's primitive */
    uint32_t *corners;  /* owned; indices into `vertices` */
    uint32_t vertex_count;
    uint32_t material, first_attribute;
};

/* Fills the surfaces, prototypes and instances too. The materials must be there. */
void flatten_geometry(const struct model *model, const struct flat_primitive *flat_primitives, struct scene *scene);
