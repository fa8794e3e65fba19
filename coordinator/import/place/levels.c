/* Levels of detail: a coarser one is lit as if it stood in place of the finest. */
#include <ctype.h>
#include <string.h>

#include "coordinator/import/place/hierarchy.h"

/* "Tree_LOD0.001" for "Tree_LOD2.001"; NULL for a name that is no coarser level's. Owned by the caller. */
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

static double squared_distance(const struct node *a, const struct node *b)
{
    double sum = 0;
    for (int axis = 0; axis < 3; axis++) {
        double step = a->world.rows[axis][3] - b->world.rows[axis][3];
        sum += step * step;
    }
    return sum;
}

/* Copies of an object share their names. A sibling is meant, else the nearest, in space and then in the file. */
static bool is_likelier(const struct node *node, const struct node *a, const struct node *b)
{
    if ((a->parent == node->parent) != (b->parent == node->parent))
        return a->parent == node->parent;
    if (squared_distance(node, a) != squared_distance(node, b))
        return squared_distance(node, a) < squared_distance(node, b);
    return labs(a - node) < labs(b - node);
}

/* The baked node of this name that a coarser level stands in for, or NULL. */
static struct node *find_finest(const struct hierarchy *hierarchy, const struct node *node, const char *name)
{
    struct node *best = NULL;
    size_t i;
    const json_t *index;
    json_array_foreach (json_object_get(hierarchy->by_name, name), i, index) {
        struct node *other = hierarchy_node(hierarchy, index);
        if (node_is_baked(other) && (!best || is_likelier(node, other, best)))
            best = other;
    }
    return best;
}

/* A rule for "Tree*" fits the finest too, which with all its parts is no level of itself. */
static void spare_finest(struct hierarchy *hierarchy, struct node *finest)
{
    const char *given = finest->rule.lod_of;
    for (uint32_t i = finest->first; i < finest->end; i++) {
        struct object_rule *rule = &hierarchy->nodes[hierarchy->order[i]].rule;
        rule->lod_of = rule->lod_of == given ? NULL : rule->lod_of;
    }
}

static bool pair(struct hierarchy *hierarchy, struct node *node, uint32_t *group_count, struct error *error)
{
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
    struct node *finest = given || usual ? find_finest(hierarchy, node, given ? given : usual) : NULL;
    free(usual);
    if (finest) {
        finest->group = finest->group ? finest->group : ++*group_count;
        node->passed_group = finest->group;
    }
    return true;
}

bool levels_pair(struct hierarchy *hierarchy, struct error *error)
{
    uint32_t group_count = 0;
    for (size_t i = 0; i < hierarchy->count; i++)
        if (!pair(hierarchy, &hierarchy->nodes[hierarchy->order[i]], &group_count, error))
            return false;
    for (size_t i = 0; i < hierarchy->count; i++) {
        struct node *node = &hierarchy->nodes[hierarchy->order[i]];
        if (!node->group && !node->passed_group && node->parent != NONE)
            node->group = hierarchy->nodes[node->parent].group;
    }
    return true;
}
