/* Backdrops, and lights that reach nothing. */
#include "tests/export/exported.h"
#include "tests/transport/known.h"

#define QUICK "texels_per_unit: 4\nsamples: 16\n"

static int unlit(struct sketch *sketch)
{
    int material = sketch_material(sketch, (struct sketch_material){.albedo = {0.3f, 0.5f, 0.9f}});
    sketch_extend(sketch, sketch_item(sketch, "materials", material), "KHR_materials_unlit", json_object());
    return material;
}

static struct sketch under_a_dome(bool is_unlit)
{
    struct sketch sketch = open_floor(4);
    sketch_add(&sketch, "Dome", shape_flipped(shape_sphere(30, 16)), is_unlit ? unlit(&sketch) : NO_MATERIAL);
    return sketch;
}

static void check_floor_is_open(struct sketch *sketch)
{
    const struct baked *baked = bake_sketch(sketch, "cpu", QUICK NOON WHITE_SKY);
    CHECK_NEAR(baked_grey(baked, (vec3){1.5f, 0, 1.5f}, UP), 100 + PI, 0.1);
    CHECK(info_number(baked->info, "texels") < 300);
    CHECK(info_warns(baked->info, "backdrop") && !info_warns(baked->info, "reaches nothing"));
}

TEST(backdrop, an_unlit_dome_blocks_nothing_takes_no_texels_and_is_exported)
{
    struct sketch sketch = under_a_dome(true);
    check_floor_is_open(&sketch);
    sketch = under_a_dome(true);
    const struct exported *exported = EXPORT(bake_sketch(&sketch, "cpu", QUICK NOON), "out", NULL);
    CHECK(json_array_size(json_at(exported->manifest, "instances")) == 1);
    CHECK(json_at(exported->scene.root, "nodes/1/mesh"));
}

TEST(backdrop, so_does_a_half_dome_in_the_mesh_of_the_level_and_a_box_of_separate_faces)
{
    struct sketch sketch = open_floor(4);
    const vec2 outline[] = {{6, 0}, {5, 3}, {3, 5}, {0, 6}};
    sketch_primitive(&sketch, 0, shape_lathe(outline, COUNT_OF(outline), 12), unlit(&sketch));
    check_floor_is_open(&sketch);

    sketch = open_floor(4);
    int face = sketch_mesh(&sketch, shape_floor(100, -50), unlit(&sketch));
    for (int i = 0; i < 6; i++) {
        vec4 turn =
            i < 4 ? rotation_about((vec3){1, 0, 0}, i * PI / 2) : rotation_about((vec3){0, 0, 1}, (i - 4.5f) * PI);
        sketch_node(&sketch, face, (struct sketch_node){.rotation = turn});
    }
    check_floor_is_open(&sketch);
}

TEST(backdrop, an_unlit_sign_under_a_dome_and_an_unlit_ceiling_still_cast)
{
    struct sketch sketch = under_a_dome(true);
    sketch_add(&sketch, "Sign", shape_floor(2, 1), unlit(&sketch));
    const struct baked *baked = bake_sketch(&sketch, "cpu", QUICK NOON);
    CHECK_NEAR(baked_grey(baked, (vec3){0, 0, 0}, UP), 0, 0.01);
    CHECK_NEAR(baked_grey(baked, (vec3){1.7f, 0, 0}, UP), 100, 0.01);

    sketch = open_floor(40);
    sketch_add(&sketch, "Ceiling", shape_flipped(shape_floor(40, 1)), unlit(&sketch));
    baked = bake_sketch(&sketch, "cpu", "texels_per_unit: 0.5\nsamples: 16\n" NOON);
    CHECK_NEAR(baked_grey(baked, (vec3){0, 0, 0}, UP), 0, 0.01);
}

TEST(unreached, a_sun_and_a_sky_that_a_dome_shuts_out_are_named_with_it)
{
    for (int taken_in = 0; taken_in < 2; taken_in++) {
        struct sketch sketch = under_a_dome(taken_in);
        const struct baked *baked = bake_sketch(
            &sketch, "cpu", "texels_per_unit: 0.5\nsamples: 1\n" NOON WHITE_SKY "objects: [{match: Dome, bake: true}]");
        CHECK(info_warns(baked->info, "the sun 'lights.0' reaches nothing that is baked, since 'Dome'"));
        CHECK(info_warns(baked->info, "the sky reaches nothing that is baked, since 'Dome'"));
    }
}

TEST(unreached, lamps_in_a_bulb_in_a_wall_or_aimed_away_are_named_and_no_others)
{
    struct sketch sketch = open_floor(6);
    int two_sided = sketch_material(&sketch, (struct sketch_material){.double_sided = true});
    sketch_add(&sketch, "Bulb", shape_moved(shape_sphere(0.05f, 8), UP), two_sided);
    sketch_add(&sketch, "Wall", shape_box((vec3){2, -0.1f, -2}, (vec3){2.15f, 2.5f, 2}), two_sided);
    sketch_add(&sketch, "Hut", shape_box((vec3){-3, -0.1f, -3}, (vec3){-1, 2, -1}), NO_MATERIAL);
    const struct baked *baked =
        bake_sketch(&sketch, "cpu",
                    QUICK "lights: [{type: point, intensity: 1, position: [0, 1, 0]},"
                          "{type: point, intensity: 1, position: [2.05, 1, 0]},"
                          "{type: spot, intensity: 1, position: [0, 3, 0], direction: [0, 1, 0]},"
                          "{type: point, intensity: 1, position: [0, 1, 0], radius: 0.06},"
                          "{type: point, intensity: 1, position: [1.995, 1, 0]},"
                          "{type: point, intensity: 1, position: [-2, 1, -2]},"
                          "{type: point, intensity: 1, position: [0, 900, 0]}]");
    CHECK(info_warns(baked->info, "'lights.0' reaches nothing that is baked, since 'Bulb'"));
    CHECK(info_warns(baked->info, "'lights.1' reaches nothing that is baked, since 'Wall'"));
    CHECK(info_warns(baked->info, "'lights.2' reaches nothing that is baked; check"));
    for (int i = 3; i < 7; i++)
        CHECK_THAT(!info_warns(baked->info, test_text("'lights.%d'", i)), "lamp %d is named", i);
}

TEST(unreached, a_sun_that_comes_in_through_a_small_opening_is_not_named)
{
    struct sketch sketch = sketch_create();
    uint32_t pixels[400];
    for (int i = 0; i < 400; i++)
        pixels[i] = i == 210 ? 0 : 0xffffffff;
    add_made_of(&sketch, shape_room(4),
                (struct sketch_material){.alpha_mode = "MASK", .alpha = 1, .texture = {20, 20, pixels}});
    CHECK(!info_warns(bake_sketch(&sketch, "cpu", QUICK NOON WHITE_SKY)->info, "reaches nothing"));
}

TEST(unreached, light_that_passes_a_paper_lantern_or_a_closed_tent_is_not_named)
{
    struct sketch sketch = open_floor(2);
    int paper = sketch_material(&sketch, (struct sketch_material){.albedo = splat(0.8f)});
    sketch_extend(&sketch, sketch_item(&sketch, "materials", paper), "KHR_materials_diffuse_transmission",
                  json_pack("{sf}", "diffuseTransmissionFactor", 0.5));
    sketch_add(&sketch, "Lantern", shape_moved(shape_sphere(0.1f, 8), UP), paper);
    sketch_add(&sketch, "Tent", shape_box((vec3){-2, -1, -2}, (vec3){2, 3, 2}), paper);
    const struct baked *baked = bake_sketch(
        &sketch, "cpu",
        QUICK WHITE_SKY
        "objects: [{match: Tent, lightmap: false}]\n"
        "lights: [{type: point, intensity: 1, position: [0, 1, 0]}, {type: sun, direction: [0, -1, 0], intensity: 1}]");
    CHECK(!info_warns(baked->info, "reaches nothing"));
}
