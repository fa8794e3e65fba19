/* Lists the scene's objects and their connected components, with the bounds, area and signed volume of each. */
#pragma once

#include "common/box_bvh.h"
#include "coordinator/import/model/model.h"

/* A whole object, one connected part of it that has a single material, or a lamp. */
struct mesh_component {
    const char *name;    /* of its object */
    uint32_t first, end; /* a range of the list's `triangles`; empty for a lamp */
    struct box box;
    float area;
    float volume_ratio; /* signed volume / (area * longest side); negative if its faces point inwards */
    bool emits, is_part;
};

struct component_list {
    struct mesh_component *items; /* owned; each object, then its parts if it has several; last, all lamps but suns */
    uint32_t *triangles;          /* owned; all the scene's triangles, grouped by part */
    size_t count;
};

struct component_list components_find(const struct model *model, const struct scene *scene);
void components_free(struct component_list *components);
