#include "coordinator/export/godot.h"

#include <string.h>

#include "common/embed.h"
#include "coordinator/export/godot_probes.h"
#include "coordinator/import/gltf/gltf.h"

EMBED(probe_shader, "coordinator/export/loaders/godot.gdshaderinc");

/* This takes the reference to `values`. */
static void set_extras(json_t *object, json_t *values)
{
    if (json_object_size(values))
        gltf_merge(object, json_pack("{s{sO}}", "extras", "gltf", values));
    json_decref(values);
}

void godot_copy_to_extras(json_t *root)
{
    size_t i;
    json_t *material, *node, *lamps = gltf_get(root, "extensions/KHR_lights_punctual/lights");
    json_array_foreach (json_object_get(root, "materials"), i, material)
        set_extras(material,
                   json_pack("{sO* sO*}", "specular",
                             gltf_get(material, "extensions/KHR_materials_specular/specularFactor"), "transmission",
                             gltf_get(material, "extensions/KHR_materials_transmission/transmissionFactor")));
    json_array_foreach (json_object_get(root, "nodes"), i, node) {
        const json_t *index = gltf_get(node, "extensions/KHR_lights_punctual/light");
        if (index)
            set_extras(node, json_deep_copy(json_array_get(lamps, json_integer_value(index))));
    }
}

static bool write_level(const struct engine *engine, struct staged_files *staged, const char *scene_path,
                        struct error *error)
{
    char *text = text_format("[gd_scene format=3]\n\n"
                             "[ext_resource type=\"Script\" path=\"%s\" id=\"1\"]\n"
                             "[ext_resource type=\"PackedScene\" path=\"%s\" id=\"2\"]\n\n"
                             "[node name=\"Level\" type=\"LightmapGI\"]\n"
                             "script = ExtResource(\"1\")\n\n"
                             "[node name=\"Scene\" parent=\".\" instance=ExtResource(\"2\")]\n",
                             engine->script_name, scene_path);
    bool written = staged_files_write(staged, "lightmaps.tscn", text, strlen(text), error);
    free(text);
    return written;
}

/* The manifest's rectangles are for scene.glb, whose UVs may have been moved. These are for the input's own, which the
 * editor add-on keeps. A node whose UVs were cut into several rectangles gets null. */
static bool write_rectangles(const struct baked_scene *baked, struct staged_files *staged, struct error *error)
{
    json_t *rectangles = json_object();
    for (size_t i = 0; i < baked->atlas->placement_count; i++) {
        const struct placement *place = &baked->atlas->placements[i];
        const struct instance *instance = &baked->model->instances[place->instance];
        if (instance->uvs != UVS_KEEP)
            continue;
        json_t *known = json_object_get(rectangles, instance->name);
        json_t *own = json_pack("{si s[ff] s[ff]}", "lightmap", place->page, "scale", place->scale.x, place->scale.y,
                                "offset", place->offset.x, place->offset.y);
        json_object_set(rectangles, instance->name, !known || json_equal(known, own) ? own : json_null());
        json_decref(own);
    }
    bool written = !json_object_size(rectangles)
                   || staged_files_write_json(staged, "rectangles.json", json_incref(rectangles), 1, error);
    json_decref(rectangles);
    return written;
}

bool godot_files_export(const struct export_settings *settings, struct staged_files *staged, const char *scene_path,
                        struct error *error)
{
    const struct baked_scene *baked = settings->baked;
    return write_level(settings->engine, staged, scene_path, error) && write_rectangles(baked, staged, error)
           && (!baked->scene->probe_count || godot_probes_export(settings, staged, error))
           && (!baked->job->probes.automatic
               || staged_files_write(staged, "lightmaps.gdshaderinc", probe_shader, strlen(probe_shader), error));
}
