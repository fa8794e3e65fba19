#include "coordinator/export/gltfast.h"

#include "coordinator/import/gltf/gltf.h"

#define PUNCTUAL "KHR_lights_punctual"

/* A lone root node would become the prefab's own root. It would lose its name, and its transform would move the
 * probes. An empty node beside it prevents that. */
static void avoid_lone_root(json_t *root)
{
    json_t *scene = gltf_entry(root, "scenes", gltf_size(root, "scene"));
    if (json_array_size(json_object_get(scene, "nodes")) == 1)
        gltf_append(scene, "nodes", json_integer(gltf_append(root, "nodes", json_pack("{ss}", "name", "Lightfarm"))));
}

/* The script finds a lamp by its name alone, and sets its intensity for the render pipeline. */
static void describe_lamps(json_t *root, json_t *lights)
{
    json_t *taken = json_object(), *entry;
    size_t i;
    json_array_foreach (lights, i, entry) {
        size_t index = gltf_size(entry, "node");
        json_t *node = gltf_entry(root, "nodes", index);
        const char *name = json_string_value(json_object_get(node, "name"));
        while (name && json_object_get(taken, name)) {
            json_object_set_new(node, "name", json_sprintf("%s_%zu", name, index));
            name = json_string_value(json_object_get(node, "name"));
        }
        json_object_set_new(taken, name, json_true());
        json_t *lamp =
            gltf_entry(gltf_extension(root, PUNCTUAL), "lights", gltf_size(gltf_extension(node, PUNCTUAL), "light"));
        gltf_merge(entry, json_pack("{ss* sf}", "name", name, "intensity", gltf_number(lamp, "intensity", 1)));
    }
    json_decref(taken);
}

void gltfast_adapt(json_t *root, json_t *lights)
{
    avoid_lone_root(root);
    describe_lamps(root, lights);
}
