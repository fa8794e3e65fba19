#include "coordinator/cli/object_list.h"

#include "common/grouping.h"
#include "coordinator/atlas/surface_texels.h"
#include "coordinator/bake/format.h"
#include "coordinator/import/model/material_rule.h"
#include "coordinator/import/model/primitive.h"

struct totals {
    json_int_t triangles, texels;
};

static void add_totals(struct totals *to, struct totals more)
{
    to->triangles += more.triangles, to->texels += more.texels;
}

static void add_to_name(json_t *by_name, const char *name, struct totals totals)
{
    const json_t *known = json_object_get(by_name, name);
    json_object_set_new_nocheck(by_name, name,
                                json_pack("{so sI sI sI}", "name", json_text(name), "count",
                                          (json_int_t)gltf_size(known, "count") + 1, "triangles",
                                          (json_int_t)gltf_size(known, "triangles") + totals.triangles, "texels",
                                          (json_int_t)gltf_size(known, "texels") + totals.texels));
}

/* Takes over the reference to `by_name`. */
static json_t *sorted_by_texels(json_t *by_name, double all_texels)
{
    json_t *unsorted = json_array(), *sorted = json_array(), *entry;
    uint64_t *order = allocate(json_object_size(by_name), sizeof *order);
    const char *name;
    json_object_foreach (by_name, name, entry) {
        double texels = gltf_number(entry, "texels", 0);
        json_object_set_new(entry, "share", json_real(all_texels ? texels / all_texels : 0));
        order[json_array_size(unsorted)] = heaviest_first((float)texels, json_array_size(unsorted));
        json_array_append(unsorted, entry);
    }
    qsort(order, json_array_size(unsorted), sizeof *order, compare_keys);
    for (size_t i = 0; i < json_array_size(unsorted); i++)
        json_array_append(sorted, json_array_get(unsorted, (uint32_t)order[i]));
    free(order);
    json_decref(unsorted);
    json_decref(by_name);
    return sorted;
}

/* A rule takes all that is under a node, so a node's totals do too. `of_nodes` comes with each node's own. */
static json_t *nodes_by_name(const struct document *document, struct totals *of_nodes)
{
    struct model names = {0};
    struct hierarchy hierarchy;
    json_t *by_name = json_object();
    bool built = hierarchy_build(document, &names, &hierarchy, &(struct error){0});
    for (size_t i = built ? hierarchy.count : 0; i-- > 0;)
        if (hierarchy.nodes[hierarchy.order[i]].parent != NONE)
            add_totals(&of_nodes[hierarchy.nodes[hierarchy.order[i]].parent], of_nodes[hierarchy.order[i]]);
    for (size_t i = 0; i < hierarchy.count; i++)
        if (hierarchy.nodes[i].in_scene)
            add_to_name(by_name, hierarchy.nodes[i].name, of_nodes[i]);
    hierarchy_free(&hierarchy);
    model_free(&names);
    return by_name;
}

static json_t *lamps_json(const struct model *model)
{
    json_t *list = json_array();
    for (size_t i = 0; i < model->lamp_count; i++) {
        const struct light *light = &model->lamps[i].light;
        json_array_append_new(
            list, json_pack("{so ss sf s[fff]}", "name", json_text(model->lamps[i].name), "type",
                            light_type_names[light->type], "intensity", (double)brightness(light->intensity),
                            "position", light->position.x + model->origin[0], light->position.y + model->origin[1],
                            light->position.z + model->origin[2]));
    }
    return list;
}

json_t *object_list_json(const struct pipeline *pipeline)
{
    const struct model *model = pipeline->imported.model;
    const struct document *document = pipeline->imported.document;
    const struct layout *layout = &pipeline->unwrapped->layout;
    uint32_t *texels = surface_texels_count(pipeline->imported.scene, layout);
    struct totals *of_nodes = allocate(model->node_count, sizeof *of_nodes);
    json_t *materials = json_object();
    for (size_t i = 0; i < model->instance_count; i++) {
        const struct primitive *primitive = &model->primitives[model->instances[i].primitive];
        struct totals own = {primitive->half == HALF_BACK ? 0 : primitive->triangle_count,
                             texels[model_surface_of_instance(model, i)]};
        char *name = material_name(document, material_of_primitive(document, primitive_json(document, primitive)));
        add_totals(&of_nodes[model->instances[i].node], own);
        add_to_name(materials, name, own);
        free(name);
    }
    json_t *lists =
        json_pack("{so so so}", "nodes", sorted_by_texels(nodes_by_name(document, of_nodes), layout->texel_count),
                  "materials", sorted_by_texels(materials, layout->texel_count), "lamps", lamps_json(model));
    free(of_nodes);
    free(texels);
    return lists;
}

static void print_name(const json_t *entry)
{
    char *name = text_format("%s", gltf_text(entry, "name", ""));
    make_printable(name);
    printf("  %s\n", name);
    free(name);
}

static void print_totals(const json_t *list, const char *title)
{
    const json_t *entry;
    size_t i;
    printf("\n%13s %7s %15s %9s  %s\n", "texels", "share", "triangles", "count", title);
    json_array_foreach (list, i, entry) {
        printf("%13s %6.1f%% %15s %9s", format_count(gltf_size(entry, "texels")).text,
               100 * gltf_number(entry, "share", 0), format_count(gltf_size(entry, "triangles")).text,
               format_count(gltf_size(entry, "count")).text);
        print_name(entry);
    }
}

void object_list_print(const json_t *lists)
{
    print_totals(json_object_get(lists, "nodes"), "node");
    print_totals(json_object_get(lists, "materials"), "material");
    const json_t *lamp;
    size_t i;
    json_array_foreach (json_object_get(lists, "lamps"), i, lamp) {
        double at[3] = {0};
        gltf_numbers(lamp, "position", at, 3);
        if (!i)
            printf("\n%-5s %9s %9s %9s %9s  lamp\n", "type", "intensity", "x", "y", "z");
        printf("%-5s %9.4g %9.2f %9.2f %9.2f", gltf_text(lamp, "type", ""), gltf_number(lamp, "intensity", 0), at[0],
               at[1], at[2]);
        print_name(lamp);
    }
}
