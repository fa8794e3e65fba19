/* The scene graph: a document's nodes, with their world transforms and the rules that apply to them. */
#pragma once

#include "coordinator/import/gltf/gltf.h"
#include "coordinator/import/gltf/matrix.h"
#include "coordinator/import/model/model.h"

#define NODE_LAMP "extensions/KHR_lights_punctual/light"

struct node {
    const json_t *json;
    const char *name;
    uint32_t parent;     /* NONE for a root */
    uint32_t first, end; /* Its subtree is the range [first, end) of the hierarchy's `order`. */
    bool in_scene;       /* whether it is in the default scene */
    struct matrix world;

    struct object_rule rule;
    uint32_t group, passed_group; /* for levels of detail, as in struct surface */
};

struct hierarchy {
    const struct document *document;
    struct node *nodes;
    uint32_t *order; /* depth first */
    size_t count;
    json_t *by_name;    /* for each name in the scene, a list of node indices in depth-first order */
    json_t *by_pattern; /* the same for each of the job's patterns */
};

/* Also makes the nodes' names, which the model owns. */
bool hierarchy_build(const struct document *document, struct model *model, struct hierarchy *hierarchy,
                     struct error *error);
void hierarchy_free(struct hierarchy *hierarchy);

/* Finds the nodes for all patterns of `objects`, `materials` and `lights` in one pass. rules_apply calls it. */
void hierarchy_match(struct hierarchy *hierarchy, const struct job *job);

/* Returns a new reference to the list of the scene's nodes that match one such pattern, as indices in depth-first
 * order. */
json_t *hierarchy_find(const struct hierarchy *hierarchy, const char *pattern);

/* The node that an item of such a list stands for. */
struct node *hierarchy_node(const struct hierarchy *hierarchy, const json_t *index);

/* Gives each node its rule and groups. The job comes first, then the node's extras, and then its name and
 * animation. */
bool rules_apply(struct hierarchy *hierarchy, const struct job *job, struct warnings *warnings, struct error *error);

/* Returns the node's rule, with those over it that selection_apply has listed in one of its primitives. */
struct object_rule rule_of_primitive(const struct job *job, const struct node *node, const json_t *primitive);

/* Pairs the coarser levels of detail with the finest. */
bool lod_pair_levels(struct hierarchy *hierarchy, struct error *error);

/* Marks the nodes that a skin or an animation moves or deforms. */
bool motion_find(const struct hierarchy *hierarchy, bool *moves, struct error *error);

/* Fills the lamps of the linker's model, which must have its origin. */
struct linker;
bool lamps_place(struct linker *linker, const struct job *job);

/* From the space of the node's primitives to the file's. A skin has posed them there already. */
static inline const struct matrix *node_matrix(const struct node *node)
{
    return json_object_get(node->json, "skin") ? &matrix_identity : &node->world;
}

static inline bool node_is_baked(const struct node *node)
{
    return node->in_scene && node->rule.bake != CHOICE_OFF;
}
