/* Pairs levels of detail. A coarser level is lit as if it stood in place of the finest. */
#include <ctype.h>
#include <stdio.h>
#include <string.h>

#include "common/box_tree.h"
#include "coordinator/import/model/hierarchy.h"

/* Returns "Tree_LOD0.001" for "Tree_LOD2.001", or NULL if the name is not a coarser level's. The caller owns the
 * result. */
static char *finest_name(const char *name)
{
    const char *digits = NULL;
    for (const char *at = name; (at = strcasestr(at, "_LOD")); at++)
        if (isdigit((uint8_t)at[4]))
            digits = at + 4;
    char *rest;
    if (!digits || strtoul(digits, &rest, 10) == 0)
        return NULL;
    int zeros = digits[0] == '0' ? (int)(rest - digits) : 1;
    return text_format("%.*s%0*d%s", (int)(digits - name), name, zeros, 0, rest);
}

struct lod_pairing {
    struct hierarchy *hierarchy;
    uint32_t group_count;
    /* BVHs over the positions of the baked nodes with one name: either all of them, or those under one parent */
    struct box_tree *trees;
    size_t tree_count;
    json_t *trees_by_name; /* for each name that has been looked for, an object of indices into `trees` */
};

static struct aabb position_of(const struct node *node)
{
    const double(*rows)[4] = node->world.rows;
    return (struct aabb){{rows[0][3], rows[1][3], rows[2][3]}, {rows[0][3], rows[1][3], rows[2][3]}};
}

/* Adds a BVH over a list of nodes, and returns its index. */
static json_t *add_tree(struct lod_pairing *pairing, const json_t *list)
{
    struct box_node *leaves = allocate(json_array_size(list), sizeof *leaves);
    size_t i;
    const json_t *index;
    json_array_foreach (list, i, index)
        leaves[i] = box_leaf(position_of(hierarchy_node(pairing->hierarchy, index)), json_integer_value(index));
    APPEND(pairing->trees, pairing->tree_count, box_tree_build(leaves, json_array_size(list)));
    free(leaves);
    return json_integer((json_int_t)pairing->tree_count - 1);
}

struct parent_key {
    char text[16];
};

static struct parent_key parent_key(const struct node *node)
{
    struct parent_key key;
    snprintf(key.text, sizeof key.text, "%u", node->parent);
    return key;
}

/* Returns the BVHs for a name: one under the key "all", and one under each parent's key. They are built on first
 * use. */
static const json_t *trees_of_name(struct lod_pairing *pairing, const char *name)
{
    json_t *trees = json_object_get(pairing->trees_by_name, name), *value;
    if (trees)
        return trees;
    trees = json_object();
    size_t i;
    json_array_foreach (json_object_get(pairing->hierarchy->by_name, name), i, value) {
        const struct node *node = hierarchy_node(pairing->hierarchy, value);
        if (!node_is_baked(node))
            continue;
        gltf_append(trees, "all", json_incref(value));
        gltf_append(trees, parent_key(node).text, json_incref(value));
    }
    const char *key;
    json_object_foreach (trees, key, value)
        json_object_set_new(trees, key, add_tree(pairing, value));
    json_object_set_new_nocheck(pairing->trees_by_name, name, trees);
    return trees;
}

/* The distance from one node to another, or a lower bound on that to all nodes under a BVH node. */
struct lod_distance {
    double squared;
    uint32_t in_file; /* between their indices */
};

static bool is_nearer(struct lod_distance a, struct lod_distance b)
{
    return a.squared != b.squared ? a.squared < b.squared : a.in_file < b.in_file;
}

struct lod_search {
    const struct node *nodes;
    uint32_t from, best; /* `best` is NONE at first */
    struct lod_distance best_distance;
};

static struct lod_distance distance_to(const struct lod_search *search, const struct box_node *to)
{
    uint32_t from = search->from;
    struct lod_distance distance = {.in_file = from < to->least_item      ? to->least_item - from
                                               : from > to->greatest_item ? from - to->greatest_item
                                                                          : 0};
    struct aabb position = position_of(&search->nodes[from]);
    for (int axis = 0; axis < 3; axis++) {
        double step = fmax(fmax(to->box.low[axis] - position.low[axis], position.low[axis] - to->box.high[axis]), 0);
        distance.squared += step * step;
    }
    return distance;
}

/* Ties in both distances go to the first node in depth-first order. */
static void find_nearest(struct lod_search *search, const struct box_tree *tree, const struct box_node *at)
{
    struct lod_distance distance = distance_to(search, at);
    if (search->best != NONE && is_nearer(search->best_distance, distance))
        return;
    if (at->least_item != at->greatest_item) {
        const struct box_node *a = at + 1, *b = &tree->nodes[a->end];
        bool swapped = is_nearer(distance_to(search, b), distance_to(search, a));
        find_nearest(search, tree, swapped ? b : a);
        find_nearest(search, tree, swapped ? a : b);
    } else if (search->best == NONE || is_nearer(distance, search->best_distance)
               || search->nodes[at->least_item].first < search->nodes[search->best].first) {
        search->best = at->least_item;
        search->best_distance = distance;
    }
}

/* Returns the baked node of this name that a coarser level replaces, or NULL. Copies of an object share their names,
 * so it prefers a sibling, then the nearest in space, and then the nearest in the file. */
static struct node *find_finest(struct lod_pairing *pairing, const struct node *node, const char *name)
{
    const json_t *trees = trees_of_name(pairing, name), *siblings = json_object_get(trees, parent_key(node).text);
    const json_t *index = siblings ? siblings : json_object_get(trees, "all");
    if (!index)
        return NULL;
    struct node *nodes = pairing->hierarchy->nodes;
    const struct box_tree *tree = &pairing->trees[json_integer_value(index)];
    struct lod_search search = {nodes, node - nodes, .best = NONE};
    find_nearest(&search, tree, tree->nodes);
    return &nodes[search.best];
}

/* A `lod_of` rule for "Tree*" also matches the finest level. This removes the rule from that node and its
 * descendants, since none is a level of detail of itself. */
static void spare_finest(struct hierarchy *hierarchy, struct node *finest)
{
    const char *given = finest->rule.lod_of;
    for (uint32_t i = finest->first; i < finest->end; i++) {
        struct object_rule *rule = &hierarchy->nodes[hierarchy->order[i]].rule;
        rule->lod_of = rule->lod_of == given ? NULL : rule->lod_of;
    }
}

static bool pair(struct lod_pairing *pairing, struct node *node, struct error *error)
{
    struct hierarchy *hierarchy = pairing->hierarchy;
    const struct node *parent = node->parent == NONE ? NULL : &hierarchy->nodes[node->parent];
    const char *given = node->rule.lod_of;
    if (given && strcmp(given, node->name) == 0) {
        spare_finest(hierarchy, node);
        return true;
    }
    node->passed_group = parent ? parent->passed_group : 0;
    if (!node_is_baked(node) || (given && node->passed_group && given == parent->rule.lod_of))
        return true;
    if (given && !json_object_get(hierarchy->by_name, given))
        return fail(error, "%s: node '%s' is given as a level of detail of '%s', and no node has that name",
                    hierarchy->document->path, node->name, given);
    char *usual = given ? NULL : finest_name(node->name);
    struct node *finest = given || usual ? find_finest(pairing, node, given ? given : usual) : NULL;
    free(usual);
    if (finest) {
        finest->group = finest->group ? finest->group : ++pairing->group_count;
        node->passed_group = finest->group;
    }
    return true;
}

bool lod_pair_levels(struct hierarchy *hierarchy, struct error *error)
{
    struct lod_pairing pairing = {hierarchy, .trees = allocate(1, sizeof(struct box_tree)),
                                  .trees_by_name = json_object()};
    bool paired = true;
    for (size_t i = 0; paired && i < hierarchy->count; i++)
        paired = pair(&pairing, &hierarchy->nodes[hierarchy->order[i]], error);
    for (size_t i = 0; i < pairing.tree_count; i++)
        free(pairing.trees[i].nodes);
    free(pairing.trees);
    json_decref(pairing.trees_by_name);
    for (size_t i = 0; i < hierarchy->count; i++) {
        struct node *node = &hierarchy->nodes[hierarchy->order[i]];
        if (!node->group && !node->passed_group && node->parent != NONE)
            node->group = hierarchy->nodes[node->parent].group;
    }
    return paired;
}
