/* The scene's objects, and the parts of each that hang together and are of one material. */
#pragma once

#include "common/box_bvh.h"
#include "coordinator/import/model/model.h"

struct mesh_component {
    const char *name;    /* of its object */
    uint32_t first, end; /* in the list of triangles; a lamp has none */
    struct box box;
    float area;
    float volume_ratio; /* its volume over its area and its length; negative if its faces look inwards */
    bool emits, is_part;
};

struct component_list {
    struct mesh_component
        *items;          /* owned: each object, followed by its parts if it has several; then the lamps but the sun */
    uint32_t *triangles; /* owned: all of the scene's, by part */
    size_t count;
};

struct component_list components_find(const struct model *model, const struct scene *scene);
void components_free(struct component_list *components);
