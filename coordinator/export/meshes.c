#include "coordinator/export/meshes.h"

#include "coordinator/export/materials.h"
#include "coordinator/export/remesh.h"
#include "coordinator/export/variants.h"
#include "coordinator/import/gltf/gltf.h"

struct mesh_export {
    const struct export_settings *settings;
    struct document *output;
    json_t *instances;
    struct remeshed *remeshed; /* one for each unwrap */
    struct variants meshes;
};

/* The placements of one node, in the order of its primitives. */
struct lit_node {
    const struct instance *instance; /* its first */
    const struct placement *placements;
    size_t count;
    bool folded; /* the scale and offset are applied to a private copy of the UVs */
};

static int by_instance(const void *first, const void *second)
{
    const struct placement *a = first, *b = second;
    int64_t order = a->instance != b->instance ? (int64_t)a->instance - b->instance : (int64_t)a->unwrap - b->unwrap;
    return (order > 0) - (order < 0);
}

/* Some engines keep a rectangle as fractions from 0 to 1. */
static bool leaves_page(const struct placement *placement)
{
    vec2 low = placement->offset, high = {low.x + placement->scale.x, low.y + placement->scale.y};
    return lesser(lesser(low.x, low.y), lesser(high.x, high.y)) < 0
           || greater(greater(low.x, low.y), greater(high.x, high.y)) > 1;
}

static bool must_fold(const struct export_settings *settings, const struct placement *placements, size_t count)
{
    const struct placement *first = placements;
    for (const struct placement *each = placements; each < placements + count && settings->engine->rectangle_per_node;
         each++)
        if (leaves_page(each) || each->scale.x != first->scale.x || each->scale.y != first->scale.y
            || each->offset.x != first->offset.x || each->offset.y != first->offset.y)
            return true;
    return settings->single;
}

static json_t *rectangle_of(const struct export_settings *settings, const struct placement *placement, bool folded)
{
    vec2 scale = folded ? (vec2){1, 1} : placement->scale, offset = folded ? (vec2){0, 0} : placement->offset;
    double rise = settings->engine->unity_axes ? 1.0 - scale.y - offset.y : offset.y;
    return json_pack("{si s[ff] s[ff]}", "lightmap", placement->page, "scale", scale.x, scale.y, "offset", offset.x,
                     rise);
}

static json_t *lit_primitive(const struct mesh_export *work, const struct placement *placement, bool folded)
{
    const struct remeshed *remeshed = work->remeshed + placement->unwrap;
    json_t *primitive = json_deep_copy(remeshed->primitive);
    if (folded)
        json_object_set_new(json_object_get(primitive, "attributes"), "TEXCOORD_1",
                            json_integer(remeshed_uvs(remeshed, placement->scale, placement->offset, work->output)));
    materials_mark(primitive, remeshed->moved_set, work->settings->single ? placement->page : NONE);
    return primitive;
}

static void list_instance(const struct mesh_export *work, const struct lit_node *lit, const struct placement *placement,
                          json_int_t index, json_int_t primitive)
{
    json_t *node = gltf_entry(work->output->root, "nodes", index);
    const char *name = json_string_value(json_object_get(node, "name"));
    json_t *entry =
        json_pack("{sI ss sI}", "node", index, "name", name ? name : lit->instance->name, "primitive", primitive);
    json_t *rectangle = rectangle_of(work->settings, placement, lit->folded);
    json_object_update(entry, rectangle);
    json_array_append_new(work->instances, entry);
    if (work->settings->engine->rectangle_per_node)
        gltf_merge(node, json_pack("{s{sO}}", "extras", "lightmap", rectangle));
    json_decref(rectangle);
}

/* Gives a node a mesh with the primitives on one page, or on all pages if `page` is NONE. The original node also
 * keeps the primitives that have no lightmap. */
static void give_mesh(struct mesh_export *work, const struct lit_node *lit, json_int_t node, uint32_t page)
{
    const struct baked_scene *baked = work->settings->baked;
    uint32_t original = baked->model->primitives[lit->instance->primitive].mesh;
    json_t *source = gltf_entry(baked->document->root, "meshes", original), *mesh = json_copy(source), *primitive;
    json_object_set_new(mesh, "primitives", json_array());
    size_t index, next = 0;
    json_array_foreach (json_object_get(source, "primitives"), index, primitive) {
        size_t first = next;
        for (; next < lit->count; next++) {
            const struct placement *placement = lit->placements + next;
            if (baked->model->primitives[baked->atlas->unwraps[placement->unwrap].primitive].index != index)
                break;
            if (page == NONE || page == placement->page)
                list_instance(work, lit, placement, node,
                              gltf_append(mesh, "primitives", lit_primitive(work, placement, lit->folded)));
        }
        if (next == first && node == lit->instance->node)
            gltf_append(mesh, "primitives", json_deep_copy(primitive));
    }
    json_object_set_new(gltf_entry(work->output->root, "nodes", node), "mesh",
                        json_integer(variants_place(&work->meshes, original, mesh)));
}

static json_int_t add_child(json_t *root, json_int_t index, uint32_t page)
{
    json_t *parent = gltf_entry(root, "nodes", index);
    json_t *name = json_sprintf("%s_page%u", json_string_value(json_object_get(parent, "name")), page);
    json_int_t child = gltf_append(root, "nodes",
                                   json_pack("{so sO* sO*}", "name", name, "skin", json_object_get(parent, "skin"),
                                             "weights", json_object_get(parent, "weights")));
    gltf_append(parent, "children", json_integer(child));
    return child;
}

static void rewrite_node(struct mesh_export *work, const struct lit_node *lit)
{
    uint32_t node = lit->instance->node;
    if (!work->settings->engine->rectangle_per_node) {
        give_mesh(work, lit, node, NONE);
        return;
    }
    for (size_t i = 0; i < lit->count; i++) {
        uint32_t page = lit->placements[i].page;
        size_t first = 0;
        while (lit->placements[first].page != page)
            first++;
        if (first == i)
            give_mesh(work, lit, i ? add_child(work->output->root, node, page) : node, page);
    }
}

/* Unity finds a node by its name alone, so each lightmapped node needs a unique one. */
static void make_names_unique(json_t *root, const bool *lit, size_t count)
{
    json_t *taken = json_object();
    for (int lit_turn = 0; lit_turn < 2; lit_turn++)
        for (size_t i = 0; i < count; i++) {
            if (lit[i] != lit_turn)
                continue;
            json_t *node = gltf_entry(root, "nodes", i);
            const char *name = json_string_value(json_object_get(node, "name"));
            while (lit[i] && (!name || !*name || json_object_get(taken, name))) {
                json_object_set_new(node, "name", json_sprintf("%s_%zu", name && *name ? name : "node", i));
                name = json_string_value(json_object_get(node, "name"));
            }
            json_object_set_new(taken, name ? name : "", json_true());
        }
    json_decref(taken);
}

static void prepare_nodes(struct mesh_export *work)
{
    const struct baked_scene *baked = work->settings->baked;
    json_t *root = work->output->root;
    size_t count = json_array_size(json_object_get(root, "nodes"));
    bool *lit = allocate(count, sizeof *lit);
    for (size_t i = 0; i < baked->atlas->placement_count; i++)
        lit[baked->model->instances[baked->atlas->placements[i].instance].node] = true;
    for (size_t i = 0; i < count; i++) {
        json_t *mesh = json_object_get(gltf_entry(root, "nodes", i), "mesh");
        if (mesh && !lit[i])
            variants_keep(&work->meshes, json_integer_value(mesh));
    }
    if (work->settings->engine->rectangle_per_node)
        make_names_unique(root, lit, count);
    free(lit);
}

static void rewrite_nodes(struct mesh_export *work)
{
    const struct atlas *atlas = work->settings->baked->atlas;
    const struct instance *instances = work->settings->baked->model->instances;
    struct placement *sorted = duplicate(atlas->placements, atlas->placement_count, sizeof *sorted);
    qsort(sorted, atlas->placement_count, sizeof *sorted, by_instance);
    for (size_t first = 0, end = 0; first < atlas->placement_count; first = end) {
        const struct instance *instance = instances + sorted[first].instance;
        while (end < atlas->placement_count && instances[sorted[end].instance].node == instance->node)
            end++;
        bool folded = must_fold(work->settings, sorted + first, end - first);
        rewrite_node(work, &(struct lit_node){instance, sorted + first, end - first, folded});
    }
    free(sorted);
}

bool meshes_export(const struct export_settings *settings, struct document *output, json_t *instances,
                   struct error *error)
{
    const struct atlas *atlas = settings->baked->atlas;
    struct mesh_export work = {settings, output, instances, allocate(atlas->unwrap_count, sizeof *work.remeshed),
                               .meshes = {json_object_get(output->root, "meshes"), json_object()}};
    bool done = true;
    for (size_t i = 0; i < atlas->placement_count && done; i++) {
        uint32_t unwrap = atlas->placements[i].unwrap;
        if (!work.remeshed[unwrap].primitive)
            done = remesh(settings->baked, atlas->unwraps[unwrap], output, work.remeshed + unwrap, error);
    }
    if (done) {
        prepare_nodes(&work);
        rewrite_nodes(&work);
    }
    for (size_t i = 0; i < atlas->unwrap_count; i++)
        remeshed_free(work.remeshed + i);
    free(work.remeshed);
    json_decref(work.meshes.known);
    return done;
}
