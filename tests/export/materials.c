/* Tests that an exported scene has the materials and lamps that were baked. */
#include <string.h>

#include "kernels/material.h"
#include "tests/export/exported.h"
#include "tests/import/imported.h"

#define RULES                                                                 \
    "samples: 1\nemission_scale: 2\nmaterials:\n"                             \
    "- {match: leaf, albedo: [0.1, 0.6, 0.2], alpha_mode: mask}\n"            \
    "- {match: pane, transmission: 0.75, alpha: 0.5, vertex_colors: false}\n" \
    "- {match: sign, albedo: 0.25, emission: [6, 3, 0]}\n- {match: default, albedo: [0.3, 0.2, 0.1]}\n"

static struct sketch sketch_of_tiles(void)
{
    static const uint32_t pixels[] = {0xff2040ff, 0x2000ff00};
    static const char *const names[] = {"leaf", "pane", "sign", "bare"};
    struct sketch sketch = sketch_create();
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        struct shape tile = shape_with(shape_floor(1, i), SHAPE_UVS | SHAPE_COLOURS);
        for (size_t corner = 0; corner < tile.corner_count; corner++)
            memcpy(tile.corners[corner].colour, (float[]){0.5f, 0.25f, 1, 0.8f}, sizeof(float[4]));
        struct sketch_material material = {names[i], splat(0.9f), splat(1), .alpha = 1,
                                           .texture = {2, 1, pixels, false}};
        sketch_add(&sketch, names[i], tile, i < 3 ? sketch_material(&sketch, material) : NO_MATERIAL);
    }
    return sketch;
}

static void check_same_coats(const struct scene *got, const struct scene *wanted)
{
    REQUIRE(got->triangle_count == wanted->triangle_count);
    for (uint32_t i = 0; i < got->triangle_count; i++) {
        vec2 middle = {1.0f / 3, 1.0f / 3};
        struct surface_interaction a = interaction_at(got, got->triangles[i], middle),
                                   b = interaction_at(wanted, wanted->triangles[i], middle);
        CHECK_COLOUR(interaction_albedo(got, a), interaction_albedo(wanted, b), 1e-5, 0);
        CHECK_COLOUR(interaction_emission(got, a), interaction_emission(wanted, b), 1e-5, 0);
        CHECK_NEAR(interaction_opacity(got, a), interaction_opacity(wanted, b), 1e-5);
        CHECK_NEAR(interaction_transmission(got, a), interaction_transmission(wanted, b), 1e-5);
    }
}

TEST(export, a_targets_scene_has_the_materials_that_were_baked)
{
    for (const char *const *keys = WORDS(RULES, "samples: 1\noverride_albedo: 0.4"); *keys; keys++) {
        struct sketch sketch = sketch_of_tiles();
        const struct baked *baked = bake_sketch(&sketch, "cpu", "%s", *keys);
        EXPORT(baked, "out", "--target", "three", "--exposure", "1");
        check_same_coats(&import_file("out/scene.glb", "")->scene, &baked->bake.scene);
    }
}

TEST(export, materials_stay_as_they_came_with_no_target_or_on_request)
{
    struct sketch sketch = sketch_of_tiles();
    const struct baked *baked = bake_sketch(&sketch, "cpu", RULES);
    CHECK_SAYS(RUN(LIGHTFARM, "export", baked->archive, "-o", test_path("plain")), "keeps the scene's own materials");
    const json_t *materials = json_object_get(baked->bake.document.root, "materials");
    CHECK(json_equal(json_object_get(read_glb(test_path("plain/scene.glb"))->root, "materials"), materials));
    const struct exported *kept = EXPORT(baked, "kept", "--target", "three", "--keep-materials", "--exposure", "0.5");
    CHECK(json_equal(json_at(kept->scene.root, "materials/0/pbrMetallicRoughness"),
                     json_at(materials, "0/pbrMetallicRoughness")));
}

/* Under a lamp 1 m over a floor. */
static const struct baked *bake_lamp(const char *lamp)
{
    struct sketch sketch = sketch_create();
    sketch_add(&sketch, "floor", shape_floor(2, 0), NO_MATERIAL);
    return bake_sketch(&sketch, "cpu",
                       "samples: 1\nlayers: [shadowmask]\nlights: [{%s, position: [0, 1, 0], mixed: true}]", lamp);
}

TEST(export, a_plain_lamp_of_the_same_power_stands_in_for_a_profile_or_a_cookie)
{
    test_write("half.ies", "TILT=NONE\n1 -1 1 2 1 1 2 0 0 0 1 1 10\n90 180\n0\n700 700");
    const struct baked *baked = bake_lamp("type: point, ies: half.ies");
    CHECK(info_number(baked->info, "lights") == 0 && info_number(baked->info, "baked_lights") == 1);
    CHECK_SAYS(RUN(LIGHTFARM, "export", baked->archive, "-o", test_path("one.glb")), "stand in for: 'lights.0'");
    const struct exported *exported = EXPORT(baked, "out", "--target", "three", "--exposure", "1");
    CHECK(strcmp(json_string_value(json_at(exported->manifest, "lights/0/ies")), "half.ies") == 0);
    const struct light *uplight = import_file("out/scene.glb", "")->scene.lights;
    CHECK_VECTOR(uplight->direction, 0, 1, 0);
    CHECK_COLOUR(uplight->intensity, splat(700), 0.03, 0);
    CHECK(uplight->type == LIGHT_SPOT && uplight->cos_inner < 0.05f);

    write_png("gel.png", 1, 1, (uint32_t[]){0xff0000ff});
    EXPORT(bake_lamp("type: spot, direction: [0, -1, 0], intensity: 50, inner_angle: 20, cookie: gel.png"), "out",
           "--target", "three", "--exposure", "1");
    const struct light *red = import_file("out/scene.glb", "")->scene.lights;
    CHECK_COLOUR(red->intensity, ((vec3){50, 0, 0}), 0.01, 0);
    CHECK_NEAR(red->cos_outer, sqrt(0.5), 1e-5);
}

TEST(export, a_lamp_that_the_job_moved_is_exported_where_it_was_baked)
{
    struct sketch sketch = sketch_of_everything();
    EXPORT(bake_sketch(&sketch, "cpu", "samples: 1\nlights: [{node: bulb, position: [3, 2, 1]}]"), "out", "--target",
           "three", "--keep-lights");
    const struct imported *it = import_file("out/scene.glb", "");
    REQUIRE(it->scene.light_count == 1);
    CHECK_COLOUR(it->scene.lights[0].position, model_point(&it->model, (double[]){3, 2, 1}), 0, 1e-5);
}

TEST(export, a_rule_makes_smooth_glass_unless_it_was_rough_glass)
{
    struct sketch sketch = sketch_create();
    for (int i = 0; i < 2; i++) {
        int material = sketch_material(&sketch, (struct sketch_material){"Pane", splat(1), .transmission = 0.5f * i});
        gltf_merge(sketch_item(&sketch, "materials", material),
                   json_pack("{s{sf}}", "pbrMetallicRoughness", "roughnessFactor", 0.5));
        sketch_add(&sketch, "Pane", shape_floor(1, i), material);
    }
    const struct baked *baked = bake_sketch(&sketch, "cpu", "samples: 1\nmaterials: [{match: Pane, transmission: 1}]");
    const json_t *root = EXPORT(baked, "out", "--target", "three")->scene.root;
    for (int i = 0; i < 2; i++) {
        const json_t *roughness = json_at(root, "materials/%d/pbrMetallicRoughness/roughnessFactor", i);
        CHECK(roughness && json_number_value(roughness) == 0.5 * i);
    }
}
