#include "coordinator/viewer/objects.h"

#include "common/instances.h"
#include "coordinator/atlas/surface_texels.h"
#include "coordinator/import/gltf/gltf.h"
#include "coordinator/import/model/material_rule.h"
#include "coordinator/import/model/primitive.h"

/* The surfaces that share a name. */
struct named_surfaces {
    json_t *name;
    json_t *ranges; /* the first and the end of each run of surfaces */
    json_int_t texels;
    uint32_t node;     /* of the first surface */
    struct box bounds; /* of that node's surfaces alone, since namesakes may be all over the scene */
};

struct name_table {
    json_t *numbers; /* of the items, by name */
    struct named_surfaces *items;
    size_t count;
};

static struct named_surfaces *find_or_add(struct name_table *table, const char *name, uint32_t node)
{
    const json_t *number = json_object_get(table->numbers, name);
    if (number)
        return &table->items[json_integer_value(number)];
    json_object_set_new_nocheck(table->numbers, name, json_integer((json_int_t)table->count));
    APPEND(table->items, table->count, (struct named_surfaces){json_text(name), json_array(), 0, node, box_empty()});
    return &table->items[table->count - 1];
}

static void add_surface(struct named_surfaces *item, uint32_t surface, uint32_t node, uint32_t texels,
                        struct box bounds)
{
    json_t *end = json_array_get(item->ranges, json_array_size(item->ranges) - 1);
    if (end && json_integer_value(end) == surface) {
        json_integer_set(end, surface + 1);
    } else {
        json_array_append_new(item->ranges, json_integer(surface));
        json_array_append_new(item->ranges, json_integer(surface + 1));
    }
    item->texels += texels;
    if (node == item->node)
        item->bounds = box_joined(item->bounds, bounds);
}

/* Frees the table. */
static json_t *table_json(struct name_table *table)
{
    json_t *list = json_array();
    for (const struct named_surfaces *item = table->items; item < table->items + table->count; item++)
        json_array_append_new(list, json_pack("{so so sI s[oo]}", "name", item->name, "surfaces", item->ranges,
                                              "texels", item->texels, "bounds", gltf_triple(item->bounds.low),
                                              gltf_triple(item->bounds.high)));
    json_decref(table->numbers);
    free(table->items);
    return list;
}

static struct box *bounds_of_surfaces(const struct scene *scene)
{
    struct box *bounds = allocate(scene->surface_count, sizeof *bounds);
    for (uint32_t i = 0; i < scene->surface_count; i++)
        bounds[i] = box_empty();
    for (const struct triangle *triangle = scene->triangles; triangle < scene->triangles + scene->triangle_count;
         triangle++) {
        const uint32_t *corners = triangle->corners;
        const vec3 *at = scene->positions;
        bounds[triangle->surface] =
            box_joined(bounds[triangle->surface], box_around(at[corners[0]], at[corners[1]], at[corners[2]], 0));
    }
    for (uint32_t i = 0; i < scene->instance_count; i++)
        bounds[scene->instances[i].surface] = instance_bounds(scene, i);
    return bounds;
}

json_t *describe_objects(const struct baked_scene *baked)
{
    const struct document *document = baked->document;
    struct name_table objects = {.numbers = json_object()}, materials = {.numbers = json_object()};
    uint32_t *texels = surface_texels_count(baked->scene, baked->layout);
    struct box *bounds = bounds_of_surfaces(baked->scene);
    for (uint32_t i = 0; i < baked->scene->surface_count; i++) {
        const struct instance *instance = model_instance_of_surface(baked->model, i);
        if (bounds[i].low.x > bounds[i].high.x) /* It has no triangles. */
            continue;
        const json_t *primitive = primitive_json(document, &baked->model->primitives[instance->primitive]);
        char *material = material_name(document, material_of_primitive(document, primitive));
        add_surface(find_or_add(&objects, instance->name, instance->node), i, instance->node, texels[i], bounds[i]);
        add_surface(find_or_add(&materials, material, instance->node), i, instance->node, texels[i], bounds[i]);
        free(material);
    }
    free(bounds);
    free(texels);
    return json_pack("{so so}", "objects", table_json(&objects), "materials", table_json(&materials));
}
