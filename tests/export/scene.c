/* Tests the exported scene's meshes, nodes and lightmap UVs. */
#include <string.h>

#include "common/file.h"
#include "kernels/material.h"
#include "tests/export/exported.h"

#define CUT "uvs: generate\nlightmap_size: 32\nsamples: 16"

/* The texel that an engine would read for the middle of an instance's triangle. */
static vec3 texel_under(const struct exported *exported, size_t instance, const vec4 uvs[3])
{
    json_t *entry = json_at(exported->manifest, "instances/%zu", instance);
    const char *file =
        json_string_value(json_at(exported->manifest, "lightmaps/%zu/file", gltf_size(entry, "lightmap")));
    struct exr_image page = read_image(test_text("%s/%s", exported->folder, file));
    vec4 uv = scaled4(plus4(uvs[0], plus4(uvs[1], uvs[2])), 1.0f / 3);
    return image_pixel(page, (uv.x * NUMBER_AT(entry, "scale/0") + NUMBER_AT(entry, "offset/0")) * page.width,
                       (uv.y * NUMBER_AT(entry, "scale/1") + NUMBER_AT(entry, "offset/1")) * page.height);
}

static float check_pieces(const struct exported *exported, size_t instance)
{
    json_t *primitive = exported_primitive(exported, instance);
    struct corner_values at = corner_values(&exported->scene, primitive, "attributes/POSITION");
    const vec4 *colours = corner_values(&exported->scene, primitive, "attributes/COLOR_0").values;
    const vec4 *moved = corner_values(&exported->scene, primitive, "attributes/TEXCOORD_2").values;
    const vec4 *rises = corner_values(&exported->scene, primitive, "targets/0/POSITION").values;
    const vec4 *labels = corner_values(&exported->scene, primitive, "attributes/_LABEL").values;
    float area = 0;
    for (size_t i = 0; i < at.count; i++) {
        CHECK_COLOUR(((vec3){colours[i].x, moved[i].x, rises[i].y}), splat(at.values[i].x / 4), 0, 1e-5);
        CHECK(labels[i].x == 10 || labels[i].x == 20);
        if (i % 3 == 2)
            area += cross3(minus(xyz(at.values[i - 1]), xyz(at.values[i - 2])),
                           minus(xyz(at.values[i]), xyz(at.values[i - 2])))
                        .y
                    / 2;
    }
    CHECK(!json_at(primitive, "mode") && NUMBER_AT(primitive, "extras/indices") == 77);
    return area;
}

TEST(export, cut_pieces_keep_every_attribute_and_all_else_stays)
{
    struct sketch sketch = sketch_of_everything();
    sketch_extend(&sketch, sketch.document.root, "KHR_interactivity",
                  json_pack("{s{s{si}}}", "values", "a", "node", 3));
    const struct exported *exported = EXPORT(bake_sketch(&sketch, "cpu", CUT), "out", NULL);
    size_t count = json_array_size(json_at(exported->manifest, "instances"));
    float area = 0;
    for (size_t i = 0; i < count; i++)
        area += check_pieces(exported, i);
    CHECK(count > 1);
    CHECK_NEAR(area, 4, 1e-4);

    const json_t *root = exported->scene.root;
    CHECK(gltf_count(&exported->scene, "meshes") == 1 && gltf_count(&exported->scene, "materials") == 1);
    CHECK(NUMBER_AT(root, "materials/0/pbrMetallicRoughness/baseColorTexture/texCoord") == 2);
    CHECK(NUMBER_AT(root, "extensions/KHR_lights_punctual/lights/0/intensity") == 400);
    CHECK(json_at(root, "nodes/0/extras/sound") && json_at(root, "nodes/1/children/0") && json_at(root, "cameras/0"));
    CHECK(NUMBER_AT(root, "extensions/KHR_interactivity/values/a/node") == 3);
    json_t *wire = json_at(root, "meshes/0/primitives/0");
    CHECK(NUMBER_AT(gltf_follow(&exported->scene, "accessors", wire, "attributes/POSITION"), "max/2") == 3);
    CHECK(gltf_count(&exported->scene, "accessors") == 2 + 8 * count);
    CHECK(gltf_count(&exported->scene, "bufferViews") == 3 + 8 * count);
}

/* Tiles 0 to 2 of one mesh, each tilted further from the sun. */
static const struct baked *bake_tiles(const char *keys)
{
    struct sketch sketch = sketch_create();
    int mesh = sketch_mesh(&sketch, shape_with(shape_floor(1, 0), 0), NO_MATERIAL);
    for (int i = 0; i < 3; i++)
        sketch_node(&sketch, mesh,
                    (struct sketch_node){
                        i < 2 ? "tile" : "last", {2 * i, 0, 0}, rotation_about((vec3){1, 0, 0}, 0.5f * i), splat(1)});
    sketch_light(&sketch, (struct sketch_light){"directional", .intensity = 100});
    return bake_sketch(&sketch, "cpu", "samples: 16\nbounces: 0\n%s", keys);
}

TEST(export, instances_share_a_mesh_and_have_their_own_light)
{
    const struct exported *exported = EXPORT(bake_tiles(""), "out", NULL);
    CHECK(gltf_count(&exported->scene, "meshes") == 1
          && json_array_size(json_at(exported->manifest, "instances")) == 3);
    for (size_t i = 0; i < 3; i++) {
        json_t *primitive = exported_primitive(exported, i);
        const vec4 *uvs = corner_values(&exported->scene, primitive, "attributes/TEXCOORD_1").values;
        CHECK_COLOUR(texel_under(exported, i, uvs), splat(100 * cosf(0.5f * i)), 1e-3, 0);
        CHECK(json_at(primitive, "attributes/TEXCOORD_0"));
        CHECK(NUMBER_AT(gltf_follow(&exported->scene, "accessors", primitive, "attributes/POSITION"), "count") == 4);
    }
}

TEST(export, a_node_with_no_lightmap_keeps_its_mesh_as_it_was)
{
    const struct exported *exported = EXPORT(bake_tiles("objects: [{match: last, lightmap: false}]"), "out", NULL);
    CHECK(NUMBER_AT(exported->scene.root, "nodes/2/mesh") == 0 && NUMBER_AT(exported->scene.root, "nodes/0/mesh") == 1);
    CHECK(json_object_size(json_at(exported->scene.root, "meshes/0/primitives/0/attributes")) == 1);
}

TEST(export, unity_gets_names_of_their_own_and_a_v_that_runs_up)
{
    const struct baked *baked = bake_tiles("");
    const json_t *plain = EXPORT(baked, "plain", NULL)->manifest,
                 *unity = EXPORT(baked, "unity", "--target", "unity")->manifest;
    CHECK(!json_equal(json_at(unity, "instances/0/name"), json_at(unity, "instances/1/name")));
    for (size_t i = 0; i < 3; i++) {
        double v = 0.3,
               down = v * NUMBER_AT(plain, "instances/%zu/scale/1", i) + NUMBER_AT(plain, "instances/%zu/offset/1", i);
        CHECK_NEAR((1 - v) * NUMBER_AT(unity, "instances/%zu/scale/1", i)
                       + NUMBER_AT(unity, "instances/%zu/offset/1", i),
                   1 - down, 1e-6);
    }
}

TEST(export, engines_with_a_rectangle_a_node_get_a_node_a_page)
{
    struct sketch sketch = sketch_of_everything();
    const struct exported *exported = EXPORT(bake_sketch(&sketch, "cpu", CUT), "out", "--target", "godot");
    size_t i;
    json_t *entry;
    float area = 0;
    json_array_foreach (json_at(exported->manifest, "instances"), i, entry) {
        json_t *place = gltf_get(gltf_follow(&exported->scene, "nodes", entry, "node"), "extras/lightmap");
        CHECK(json_equal(json_at(place, "lightmap"), json_at(entry, "lightmap")));
        CHECK_NEAR(NUMBER_AT(place, "offset/0"), NUMBER_AT(entry, "offset/0"), 1e-6);
        area += check_pieces(exported, i);
    }
    CHECK_NEAR(area, 4, 1e-4);
    CHECK(json_at(exported->scene.root, "nodes/0/children/0") && json_at(exported->scene.root, "nodes/0/extras/sound"));
}

TEST(export, a_target_has_only_the_lamps_that_are_not_baked_and_all_light_exposed)
{
    struct sketch sketch = sketch_of_everything();
    sketch_light(&sketch, (struct sketch_light){"point", 8, .name = "torch"});
    const struct baked *baked =
        bake_sketch(&sketch, "cpu",
                    "samples: 16\nemission_scale: 3\nobjects: [{match: torch, bake: false}]\n"
                    "layers: [shadowmask]\nlights: [{type: sun, intensity: 20, direction: [1, -1, 0], mixed: true}]");
    const struct exported *exported = EXPORT(baked, "out", "--target", "three", "--exposure", "0.25");
    const json_t *lamps = json_at(exported->scene.root, "extensions/KHR_lights_punctual/lights");
    CHECK(json_array_size(lamps) == 2 && NUMBER_AT(lamps, "0/intensity") == 2 && NUMBER_AT(lamps, "1/intensity") == 5);
    CHECK(json_is_false(json_at(exported->manifest, "lights/0/baked"))
          && json_at(exported->manifest, "lights/0/channel"));
    CHECK(NUMBER_AT(exported->scene.root, "materials/0/extensions/KHR_materials_emissive_strength/emissiveStrength")
          == 1.5);
    CHECK(test_exists(test_path("out/lightmaps.js")) && test_exists(test_path("out/shadowmask_0000.png")));

    exported = EXPORT(baked, "out", "--target", "three", "--exposure", "0.25", "--keep-lights");
    json_t *bulb = gltf_follow(&exported->scene, "nodes", json_at(exported->manifest, "lights/0"), "node");
    CHECK(strcmp(gltf_text(bulb, "name", ""), "bulb") == 0 && json_is_true(json_at(bulb, "extras/baked")));
    CHECK(NUMBER_AT(exported->scene.root, "extensions/KHR_lights_punctual/lights/%zu/intensity",
                    gltf_size(bulb, "extensions/KHR_lights_punctual/light"))
          == 100);
}

TEST(export, a_single_glb_has_the_light_on_its_materials)
{
    REQUIRE(CHECK_STATUS(
        RUN(LIGHTFARM, "export", bake_tiles("")->archive, "-o", test_path("one.glb"), "--exposure", "1"), 0));
    const struct document *scene = read_glb(test_path("one.glb"));
    struct bytes png =
        view_bytes(scene, gltf_follow(scene, "bufferViews", gltf_item(scene, "images", 0), "bufferView"));
    struct error error;
    REQUIRE(file_write(test_path("page.png"), png.data, png.size, &error));
    struct exr_image page = read_image(test_path("page.png"));
    for (size_t i = 0; i < 3; i++) {
        json_t *primitive = json_at(gltf_follow(scene, "meshes", gltf_item(scene, "nodes", i), "mesh"), "primitives/0");
        json_t *lightmap = gltf_get(gltf_follow(scene, "materials", primitive, "material"), "extensions/MOZ_lightmap");
        const vec4 *uvs = corner_values(scene, primitive, "attributes/TEXCOORD_1").values;
        vec4 uv = scaled4(plus4(uvs[0], plus4(uvs[1], uvs[2])), 1.0f / 3);
        float texel = image_pixel(page, uv.x * page.width, uv.y * page.height).x;
        CHECK_NEAR(srgb_to_linear(texel) * NUMBER_AT(lightmap, "intensity"), 100 * cosf(0.5f * i), 0.6);
        CHECK(NUMBER_AT(lightmap, "texCoord") == 1);
    }
}
