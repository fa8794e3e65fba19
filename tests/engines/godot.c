/* Godot imports and draws real exports. `godot.sh install` sets it up, as the stage `godot` of .ci/run does. */
#include <stdio.h>
#include <string.h>

#include "common/box.h"
#include "tests/engines/godot_project.h"

#define DRAW(...) (godot_create_project(""), GODOT("--headless", "--import"), godot_draw(WORDS(__VA_ARGS__)))

/* Returns a shot for godot_draw.gd, of the export in a folder. `members` are the optional ones. */
static const char *shot_of(const char *name, const char *folder, const char *members)
{
    return godot_shot(name, test_text("%s/lightmaps.tscn", folder), members);
}

static float exposure_of(const struct exported *exported)
{
    return NUMBER_AT(exported->manifest, "exposure");
}

/* Blacks out the part of a picture that shows a rectangle across Z, which has a check of its own. */
static void black_out(struct exr_image image, vec3 low, vec3 high)
{
    struct box box = box_empty();
    for (int i = 0; i < 4; i++) {
        vec3 place = godot_place_of((struct exr_image){WIDTH, HEIGHT, 3, NULL},
                                    (vec3){i & 1 ? high.x : low.x, i & 2 ? high.y : low.y, low.z});
        box = box_joined(box, (struct box){place, place});
    }
    uint32_t fineness = image.width / WIDTH;
    for (uint32_t y = (uint32_t)box.low.y * fineness; y < (uint32_t)(box.high.y + 1) * fineness; y++)
        for (uint32_t x = (uint32_t)box.low.x * fineness; x < (uint32_t)(box.high.x + 1) * fineness; x++)
            ((vec3 *)image.values)[y * image.width + x] = splat(0);
}

TEST(slow_godot, draws_the_yard_as_render_does)
{
    const struct baked *baked = bake_yard(0);
    const struct exported *half = EXPORT(baked, "half", "--target", "godot");
    EXPORT(baked, "exr", "--target", "godot", "--encoding", "exr");
    EXPORT(baked, "hdr", "--target", "godot", "--encoding", "hdr");
    EXPORT(baked, "kept", "--target", "godot", "--keep-lights");
    DRAW(shot_of("half", "half", USUAL_CAMERA), shot_of("exr", "exr", USUAL_CAMERA),
         shot_of("hdr", "hdr", USUAL_CAMERA), shot_of("kept", "kept", USUAL_CAMERA),
         shot_of("prop", "kept",
                 USUAL_CAMERA ", \"props\": [{\"radius\": 0.3, \"path\": [[-3, 0.4, -3], [0, 1.2, 1.5]]}]"));
    struct exr_image wanted = our_picture(baked, half);
    for (const char *const *name = WORDS("half", "exr", "hdr", "kept"); *name; name++)
        check_alike(*name, godot_picture(*name), wanted, 0.03f);

    /* The prop ends at a listed probe, which already holds the light of the kept lamps. */
    vec3 prop = {0, 1.2f, 1.5f}, light = baked_probe_irradiance(baked, 0, normalised(minus(EYE, prop)));
    CHECK_COLOUR(godot_seen_at(godot_picture("prop"), prop), scaled(light, exposure_of(half) / PI), 0.03, 0);
}

/* Returns the lux that `measure` gives, from the probes. */
TEST(slow_godot, draws_two_rooms_with_grass_and_moving_props)
{
    const struct baked *baked = bake_two_rooms();
    const struct exported *exported = EXPORT(baked, "out", "--target", "godot");
    DRAW(shot_of("rooms", "out", USUAL_CAMERA), shot_of("turned", "out", USUAL_CAMERA ", \"turn\": 2"),
         shot_of("props", "out",
                 USUAL_CAMERA ", \"props\": [{\"radius\": 0.1, \"path\": [[-1, 0, 0], [1.2, -0.3, 0.1]]},"
                              "{\"radius\": 0.1, \"path\": [[1, 0, 0], [-0.3, 0, 0.9]]}]"));
    struct exr_image rooms = godot_picture("rooms"), props = godot_picture("props"),
                     wanted = our_picture(baked, exported);
    check_alike("turned", godot_picture("turned"), rooms, 0.03f);
    float unit = exposure_of(exported) / PI;
    vec3 grass = {1.85f, -0.6f, 0.4f}, prop = {1.2f, -0.3f, 0.1f}, back = normalised(minus(EYE, prop));
    vec3 on_grass = lit_room_light(baked, grass, (vec3){0, 0, 1});
    CHECK_COLOUR(godot_seen_at(rooms, grass), product(on_grass, scaled((vec3){0.2f, 0.6f, 0.1f}, unit)), 0.03, 0);
    vec3 on_prop = scaled(lit_room_light(baked, prop, back), unit), shown = godot_seen_at(props, prop);
    printf("\n    the prop has %.1f%% of its light ", 100 * brightness(shown) / brightness(on_prop));
    CHECK_COLOUR(shown, on_prop, 0.1, 0);
    const vec3 sealed[] = {{-0.3f, 0, 0.9f}, {-0.95f, -0.7f, 0.4f}, {-2, 0, -1.2f}};
    for (size_t i = 0; i < COUNT_OF(sealed); i++)
        CHECK_COLOUR(godot_seen_at(props, sealed[i]), splat(0), 0, 1e-3);

    for (int i = 0; i < 2; i++) {
        black_out(i ? rooms : wanted, (vec3){1.3f, -0.3f, -1.15f}, (vec3){2.1f, 0.5f, -1.15f});
        black_out(i ? rooms : wanted, (vec3){1.6f, -1, 0.4f}, (vec3){2.1f, -0.4f, 0.4f});
    }
    check_alike("the rooms", rooms, wanted, 0.03f);
}

/* The floor's normals lean towards +X on one half and -X on the other, under a sun that is baked. */
TEST(slow_godot, lights_a_normal_map_by_the_directional_layer)
{
    struct sketch sketch = sketch_create();
    int paint = add_paint(&sketch, (struct sketch_material){.albedo = splat(1)}, 0);
    int texture = sketch_texture(
        &sketch, (struct sketch_image){4, 1, (uint32_t[]){0xffee80c0, 0xffee80c0, 0xffee803f, 0xffee803f}, false});
    json_object_set_new(sketch_item(&sketch, "materials", paint), "normalTexture", json_pack("{si}", "index", texture));
    sketch_add(&sketch, "Floor", shape_quad((vec3){-2, 0, 2}, (vec3){4, 0, 0}, (vec3){0, 0, -4}), paint);
    const struct baked *baked = bake_sketch(&sketch, "cpu",
                                            "texels_per_unit: 4\nsamples: 16\nlayers: [directional]\n"
                                            "lights: [{type: sun, intensity: 10, direction: [-0.6, -0.8, 0]}]");
    float own = 10 * 0.8f / PI * exposure_of(EXPORT(baked, "out", "--target", "godot"));
    DRAW(shot_of("floor", "out", USUAL_CAMERA));
    for (int side = -1; side <= 1; side += 2) {
        float response = (1 - 0.6f * 0.506f * side + 0.8f * 0.863f) / (1 + 0.8f);
        CHECK_COLOUR(godot_seen_at(godot_picture("floor"), (vec3){side, 0, 0}), splat(own * response), 0.03, 0);
    }
}

/* The sun's shadow map is cut short, so its shadows can come only from the shadowmask. */
TEST(slow_godot, draws_mixed_lamps_glass_and_the_sky_from_the_scenes_camera)
{
    struct sketch sketch = sketch_create();
    int grey = add_paint(&sketch, (struct sketch_material){.albedo = splat(0.6f)}, 0);
    sketch_add(&sketch, "Floor", shape_floor(5, 0), grey);
    sketch_add(&sketch, "Crate", shape_box((vec3){-1.6f, 0, -0.4f}, (vec3){-0.8f, 0.9f, 0.4f}), grey);
    sketch_add(&sketch, "Glass", shape_quad((vec3){0, 0.2f, 2}, (vec3){1, 0, 0}, UP),
               add_paint(&sketch, (struct sketch_material){.albedo = {0.9f, 0.5f, 0.3f}, .transmission = 0.8f}, 0));
    sketch_camera(&sketch, EYE, (vec3){0, 0.3f, 0}, 40 * PI / 180);
    const struct baked *baked =
        bake_sketch(&sketch, "cpu",
                    "texels_per_unit: 24\nsamples: 32\nlayers: [shadowmask]\nenvironment: {color: [0.2, 0.3, 0.5]}\n"
                    "lights: [{type: sun, intensity: 2, direction: [1, -1, 0], mixed: true},\n"
                    "  {type: spot, intensity: 15, position: [1, 2, -1], direction: [0, -1, 0], inner_angle: 10, "
                    "outer_angle: 35, mixed: true},\n"
                    "  {type: point, intensity: 2, position: [1.8, 0.8, 0.5], range: 1.8, mixed: true}]");
    const struct exported *exported = EXPORT(baked, "out", "--target", "godot");
    DRAW(shot_of("lamps", "out", "\"sun_shadow_distance\": 1"));
    check_alike("mixed lamps", godot_picture("lamps"), our_picture(baked, exported), 0.03f);
}

/* Each room glows in its own colour, and the sky is blue. */
TEST(slow_godot, a_mirror_ball_shows_its_own_room)
{
    struct sketch sketch = sketch_create();
    int mirror = sketch_material(&sketch, (struct sketch_material){.albedo = splat(1)});
    gltf_merge(sketch_item(&sketch, "materials", mirror),
               json_pack("{s{si si}}", "pbrMetallicRoughness", "metallicFactor", 1, "roughnessFactor", 0));
    const vec3 balls[] = {{-0.7f, -0.3f, 0.6f}, {1.8f, -0.3f, 0.6f}}, glows[] = {{1, 0.1f, 0}, {0.1f, 1, 0}};
    for (int i = 0; i < 2; i++) {
        sketch_add(&sketch, "Room", shape_moved(shape_room(2.4f), (vec3){i ? 1.25f : -1.25f, -1, 0}),
                   add_paint(&sketch, (struct sketch_material){.emission = glows[i]}, 0));
        sketch_add(&sketch, "Ball", shape_moved(shape_sphere(0.25f, 24), balls[i]), mirror);
    }
    const struct baked *baked =
        bake_sketch(&sketch, "cpu", "texels_per_unit: 8\nsamples: 16\nenvironment: {color: [0, 0, 1]}");
    const struct exported *exported = EXPORT(baked, "out", "--target", "godot");
    DRAW(shot_of("mirrors", "out", USUAL_CAMERA ", \"frames\": 24"));
    for (int i = 0; i < 2; i++)
        CHECK_COLOUR(scaled(godot_seen_at(godot_picture("mirrors"), balls[i]), 1 / exposure_of(exported)), glows[i],
                     0.05, 0.02);
}

TEST(slow_godot, the_editor_saves_no_light_in_a_scene)
{
    EXPORT(bake_two_rooms(), "out", "--target", "godot");
    test_write("game.tscn",
               "[gd_scene format=3]\n[ext_resource type=\"PackedScene\" path=\"out/lightmaps.tscn\" id=\"1\"]\n"
               "[node name=\"Game\" type=\"Node3D\"]\n[node name=\"Level\" parent=\".\" instance=ExtResource(\"1\")]\n"
               "[editable path=\"Level\"]\n[editable path=\"Level/Scene\"]\n");
    godot_create_project("");
    GODOT("--headless", "--import");
    CHECK_STATUS(RUN("mkdir", "-p", test_path("addons/save")), 0);
    CHECK_STATUS(RUN("cp", "tests/engines/godot_save.gd", test_path("addons/save")), 0);
    test_write("addons/save/plugin.cfg",
               "[plugin]\nname=\"Save\"\ndescription=\"\"\nauthor=\"\"\nversion=\"\"\nscript=\"godot_save.gd\"\n");
    test_write("project.godot",
               "config_version=5\n[editor_plugins]\nenabled=PackedStringArray(\"res://addons/save/plugin.cfg\")\n");
    struct command *editor = GODOT("--headless", "--editor");
    for (const char *const *name = WORDS("out/lightmaps.tscn", "game.tscn"); *name; name++) {
        CHECK_SAYS(editor, test_text("%s has 4 lightmapped nodes", *name));
        CHECK_STATUS(RUN("grep", "uid=", test_path(*name)), 0); /* which shows that the editor has written it */
        CHECK(test_read(test_path(*name)).size < 2000);
    }
}

TEST(slow_godot, filters_bicubically_only_if_the_padding_allows)
{
    for (int padding = 2; padding <= 4; padding += 2) {
        const struct baked *baked = bake_coarse_floor(padding);
        const char *folder = test_text("padding%d", padding);
        const struct exported *exported = EXPORT(baked, folder, "--target", "godot");
        DRAW(shot_of(folder, folder, USUAL_CAMERA));
        check_filter(godot_picture(folder), baked, exported);
    }
}
