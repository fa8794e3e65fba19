/* A document's nodes, with their places in the world and the rules that hold for them. */
#pragma once

#include "coordinator/import/gltf/gltf.h"
#include "coordinator/import/gltf/matrix.h"
#include "coordinator/import/model/model.h"

#define NODE_LAMP "extensions/KHR_lights_punctual/light"

struct node {
    const json_t *json;
    const char *name;
    uint32_t parent;     /* NONE for a root */
    uint32_t first, end; /* in the order: itself, and past the last node under it */
    bool in_scene;       /* the default one */
    struct matrix world;

    struct object_rule rule;
    uint32_t group, passed_group; /* as in a surface */
};

struct hierarchy {
    const struct document *document;
    struct node *nodes;
    uint32_t *order; /* depth first */
    size_t count;
    json_t *by_name;    /* the scene's nodes: a list of indices for each name, in the order */
    json_t *by_pattern; /* the same for each pattern of the job's */
};

/* The model gets the names, and owns them. */
bool hierarchy_build(const struct document *document, struct model *model, struct hierarchy *hierarchy,
                     struct error *error);
void hierarchy_free(struct hierarchy *hierarchy);

/* Finds the nodes for all the patterns of `objects` and `lights` in one pass. Applying the rules begins with this. */
void hierarchy_match(struct hierarchy *hierarchy, const struct job *job);

/* A new reference to the list of the scene's nodes whose names fit one of those patterns, as indices, in the order. */
json_t *hierarchy_find(const struct hierarchy *hierarchy, const char *pattern);

/* The node that an item of such a list stands for. */
struct node *hierarchy_node(const struct hierarchy *hierarchy, const json_t *index);

/* Gives each node its rule and groups: from the job, else from extras, else from its name and animation. */
bool rules_apply(struct hierarchy *hierarchy, const struct job *job, struct warnings *warnings, struct error *error);

/* Pairs the coarser levels of detail with the finest. */
bool lod_pair_levels(struct hierarchy *hierarchy, struct error *error);

/* Marks the nodes that a skin or an animation moves or deforms. */
bool motion_find(const struct hierarchy *hierarchy, bool *moves, struct error *error);

/* Fills the model's lamps, once it has its origin. */
bool lamps_place(const struct hierarchy *hierarchy, const struct job *job, struct model *model,
                 struct warnings *warnings, struct error *error);

static inline bool node_is_baked(const struct node *node)
{
    return node->in_scene && node->rule.bake != CHOICE_OFF;
}
