/* Reads a mesh's primitives as triangles. */
#pragma once

#include "coordinator/import/gltf/mesh.h"
#include "coordinator/import/model/hierarchy.h"

/* Some exporters give all the primitives of a mesh one long list of vertices. */
bool primitives_share_vertices(const json_t *a, const json_t *b);

/* Returns whether the node has a skin or morph weights, and so needs its own copy of its mesh. */
bool node_is_posed(const struct node *node);

/* Appends those primitives of the node's mesh that have triangles to the model, in the node's default pose. */
bool primitives_read(const struct hierarchy *hierarchy, const struct node *node, struct model *model,
                     struct error *error);
void primitive_free(struct primitive *primitive);

/* The primitive in the document's tree. */
const json_t *primitive_json(const struct document *document, const struct primitive *primitive);

/* These read an attribute, or a morph target's deltas for one. If it is absent, the elements are empty. */
bool attribute_read(const struct document *document, const struct primitive *primitive, const char *name,
                    uint32_t min_width, uint32_t max_width, struct elements *elements, struct error *error);
bool target_read(const struct document *document, const struct primitive *primitive, const json_t *target,
                 const char *name, struct elements *elements, struct error *error);

/* Applies morph weights, and then the skin. */
bool primitive_pose(const struct hierarchy *hierarchy, const struct node *node, struct primitive *primitive,
                    struct error *error);

static inline vec3 elements_vec3(const struct elements *elements, size_t i)
{
    return (vec3){elements_value(elements, i, 0), elements_value(elements, i, 1), elements_value(elements, i, 2)};
}

/* Returns the bounds and area of its triangles under a transform. */
struct triangle_bounds primitive_extent(const struct primitive *primitive, const double matrix[3][4]);

/* Estimates those from the primitive's own `bounds`. The box is conservative, and the area is exact under a uniform
 * scale. */
struct triangle_bounds bounds_transformed(const struct triangle_bounds *own, const double matrix[3][4]);
