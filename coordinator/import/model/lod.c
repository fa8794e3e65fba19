/* Pairs levels of detail. A coarser level is lit as if it stood in place of the finest. */
#include <assert.h>
#include <ctype.h>
#include <float.h>
#include <stdio.h>
#include <string.h>

#include "common/box_bvh.h"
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

struct placed_node {
    double position[3];
    uint32_t index;
};

/* The nodes at one position, in the order of the file. Meshes with baked transforms often all have the same. */
struct node_run {
    const struct placed_node *nodes;
    size_t count;
};

struct node_tree {
    struct placed_node *nodes; /* owned */
    struct node_run *runs;     /* owned */
    struct box_bvh bvh;        /* over the runs */
};

struct lod_pairing {
    struct hierarchy *hierarchy;
    uint32_t group_count;
    /* BVHs over the positions of the baked nodes with one name: either all of them, or those under one parent */
    struct node_tree *trees;
    size_t tree_count;
    json_t *trees_by_name; /* for each name that has been looked for, an object of indices into `trees` */
};

/* The position is clamped to the range of floats, which also gets rid of NaNs. */
static struct placed_node place_node(const struct node *nodes, uint32_t index)
{
    struct placed_node placed = {.index = index};
    for (int axis = 0; axis < 3; axis++)
        placed.position[axis] = fmin(fmax(nodes[index].world.rows[axis][3], -FLT_MAX), FLT_MAX);
    return placed;
}

/* It is widened by more than the rounding to floats, so it contains the exact position. */
static struct box box_of_node(const struct placed_node *node)
{
    vec3 point = {node->position[0], node->position[1], node->position[2]};
    return box_widened((struct box){point, point}, FLT_EPSILON * largest(abs3(point)) + FLT_MIN);
}

static struct box box_of_run(const void *runs, uint32_t item)
{
    return box_of_node(((const struct node_run *)runs)[item].nodes);
}

static int compare_positions(const struct placed_node *a, const struct placed_node *b)
{
    for (int axis = 0; axis < 3; axis++)
        if (a->position[axis] != b->position[axis])
            return a->position[axis] < b->position[axis] ? -1 : 1;
    return 0;
}

static int compare_nodes(const void *left, const void *right)
{
    const struct placed_node *a = left, *b = right;
    int order = compare_positions(a, b);
    return order ? order : (a->index > b->index) - (a->index < b->index);
}

/* Adds a BVH over a list of nodes, and returns its index. */
static json_t *add_tree(struct lod_pairing *pairing, const json_t *list)
{
    size_t count = json_array_size(list), run_count = 0;
    struct node_tree tree = {.nodes = allocate(count, sizeof *tree.nodes), .runs = allocate(count, sizeof *tree.runs)};
    for (size_t i = 0; i < count; i++)
        tree.nodes[i] = place_node(pairing->hierarchy->nodes, json_integer_value(json_array_get(list, i)));
    qsort(tree.nodes, count, sizeof *tree.nodes, compare_nodes);
    for (size_t i = 0; i < count; i++) {
        if (!i || compare_positions(&tree.nodes[i - 1], &tree.nodes[i]))
            tree.runs[run_count++].nodes = &tree.nodes[i];
        tree.runs[run_count - 1].count++;
    }
    tree.bvh = box_bvh_create(tree.runs, run_count, box_of_run);
    APPEND(pairing->trees, pairing->tree_count, tree);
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

/* The distance from one node to another. */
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
    const struct node_run *runs;
    struct placed_node from;
    uint32_t best; /* NONE at first */
    struct lod_distance best_distance;
};

/* Ties in both distances go to the first node in depth-first order. */
static void try_node(struct lod_search *search, const struct placed_node *to)
{
    uint32_t from = search->from.index;
    struct lod_distance distance = {.in_file = from < to->index ? to->index - from : from - to->index};
    for (int axis = 0; axis < 3; axis++) {
        double step = to->position[axis] - search->from.position[axis];
        distance.squared += step * step;
    }
    if (search->best == NONE || is_nearer(distance, search->best_distance)
        || (!is_nearer(search->best_distance, distance)
            && search->nodes[to->index].first < search->nodes[search->best].first)) {
        search->best = to->index;
        search->best_distance = distance;
    }
}

/* Only the two nodes of a run that are on either side of `from` in the file can be the nearest. */
static double try_run(void *context, uint32_t item)
{
    struct lod_search *search = context;
    struct node_run run = search->runs[item];
    size_t low = 0, high = run.count - 1;
    while (high - low > 1) {
        size_t middle = low + (high - low) / 2;
        *(run.nodes[middle].index < search->from.index ? &low : &high) = middle;
    }
    try_node(search, &run.nodes[low]);
    try_node(search, &run.nodes[high]);
    return search->best_distance.squared;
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
    const struct node_tree *tree = &pairing->trees[json_integer_value(index)];
    struct lod_search search = {nodes, tree->runs, place_node(nodes, node - nodes), .best = NONE};
    box_bvh_search_nearest(&tree->bvh, box_of_node(&search.from), try_run, &search);
    assert(search.best != NONE);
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
    struct lod_pairing pairing = {hierarchy, .trees = allocate(1, sizeof(struct node_tree)),
                                  .trees_by_name = json_object()};
    bool paired = true;
    for (size_t i = 0; paired && i < hierarchy->count; i++)
        paired = pair(&pairing, &hierarchy->nodes[hierarchy->order[i]], error);
    for (size_t i = 0; i < pairing.tree_count; i++) {
        free(pairing.trees[i].nodes);
        free(pairing.trees[i].runs);
        box_bvh_free(&pairing.trees[i].bvh);
    }
    free(pairing.trees);
    json_decref(pairing.trees_by_name);
    for (size_t i = 0; i < hierarchy->count; i++) {
        struct node *node = &hierarchy->nodes[hierarchy->order[i]];
        if (!node->group && !node->passed_group && node->parent != NONE)
            node->group = hierarchy->nodes[node->parent].group;
    }
    return paired;
}
