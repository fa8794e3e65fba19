/* Which sides of double-sided surfaces get texels. */
#include <stdio.h>

#include "tests/archive/tamper.h"
#include "tests/export/exported.h"
#include "tests/transport/known.h"

#define QUICK "texels_per_unit: 8\nsamples: 16\n"
#define EAST ((vec3){1, 0, 0})
#define WEST ((vec3){-1, 0, 0})

/* 100 lux from the east, 45 degrees up. */
#define MORNING "lights: [{type: sun, direction: [-1, -1, 0], intensity: 100, angle: 0}]\n"
#define MORNING_LUX 70.71

static int black(struct sketch *sketch, bool double_sided)
{
    return sketch_material(sketch, (struct sketch_material){.double_sided = double_sided});
}

/* Upright in the plane at x, and facing west. */
static struct shape upright(float x, float y, float z, float size)
{
    return shape_quad((vec3){x, y, z}, (vec3){0, 0, size}, (vec3){0, size, 0});
}

static struct sketch curtain_on_a_floor(struct sketch_material cloth)
{
    struct sketch sketch = open_floor(6);
    add_made_of(&sketch, upright(0, 0, -1, 2), cloth);
    return sketch;
}

static double texels(const struct baked *baked)
{
    return info_number(baked->info, "texels");
}

TEST_ON_DEVICES(sides, a_ground_that_faces_down_is_lit_on_top_alone)
{
    struct sketch sketch = sketch_create();
    sketch_add(&sketch, "ground", shape_flipped(shape_floor(4, 0)), black(&sketch, true));
    const struct baked *baked = bake_sketch(&sketch, device, QUICK NOON);
    CHECK_NEAR(baked_grey(baked, (vec3){0.3f, 0, 1}, UP), 100, 0.01);
    CHECK(texels(baked) == 32 * 32);
}

TEST_ON_DEVICES(sides, a_box_with_a_lamp_in_it_is_lit_inside_and_out)
{
    struct sketch sketch = sketch_create();
    sketch_add(&sketch, "cabin", shape_flipped(shape_room(2)), black(&sketch, true));
    vec3 lamp = {0.1f, 1.2f, 0};
    sketch_light(&sketch, (struct sketch_light){"point", 10, .position = lamp});
    const struct baked *baked =
        bake_sketch(&sketch, device, "samples: 256\nprobes: {positions: [[0.5, 1, 0]]}\n" MORNING);
    for (int i = 0; i < 25; i++) {
        vec3 point = grid_point(i, 5, 0.95f);
        CHECK_COLOUR(baked_rgb(baked, point, UP), splat(lux_from_point(point, lamp, 10)), 0.03, 0);
    }
    CHECK_NEAR(baked_grey(baked, (vec3){1, 1, 0}, EAST), MORNING_LUX, 0.1);
    CHECK(baked->bake.survey.valid_probes[0]);
    CHECK(!info_warns(baked->info, "reaches nothing") && !info_warns(baked->info, "inside out"));
}

TEST(sides, a_hut_is_lit_inside_through_a_skylight_or_by_an_emitter)
{
    for (int skylight = 0; skylight < 2; skylight++) {
        struct sketch sketch = open_floor(8);
        struct shape hut = shape_box((vec3){-1, -0.1f, -1}, (vec3){1, 2, 1});
        uint32_t pixels[25];
        for (int i = 0; i < 25; i++)
            pixels[i] = skylight && i == 12 ? 0 : 0xffffffff;
        for (size_t i = 0; i < hut.corner_count; i++)
            hut.corners[i].uv = hut.corners[i].normal.y > 0 ? hut.corners[i].uv : (vec2){0, 0};
        add_made_of(&sketch, hut,
                    (struct sketch_material){
                        .alpha_mode = "MASK", .alpha = 1, .double_sided = true, .texture = {5, 5, pixels}});
        if (!skylight)
            add_made_of(&sketch, shape_flipped(shape_floor(0.05f, 1.9f)),
                        (struct sketch_material){.emission = {1, 1, 1}});
        const struct baked *baked = bake_sketch(&sketch, "cpu", QUICK MORNING);
        CHECK_NEAR(baked_grey(baked, (vec3){1, 1, 0}, EAST), MORNING_LUX, 0.1);
        CHECK_NEAR(baked_grey(baked, (vec3){1, 1, 0}, WEST), 0, 0.01);
    }
}

TEST(sides, solids_cost_no_more_and_reversed_ones_are_turned_out)
{
    double counts[2];
    for (int double_sided = 0; double_sided < 2; double_sided++) {
        struct sketch sketch = open_floor(8);
        struct shape leg = shape_box((vec3){0, 0, 2}, (vec3){0.25f, 1, 2.25f});
        struct shape solids =
            shape_joined(shape_box((vec3){-3, 0, -3}, (vec3){0, 3, 0}), double_sided ? shape_flipped(leg) : leg);
        sketch_add(&sketch, "solids", solids, black(&sketch, double_sided));
        const struct baked *baked = bake_sketch(&sketch, "cpu", QUICK MORNING);
        CHECK_NEAR(baked_grey(baked, (vec3){0.25f, 0.5f, 2.1f}, EAST), MORNING_LUX, 0.1);
        CHECK(!info_warns(baked->info, "inside out"));
        counts[double_sided] = texels(baked);
    }
    CHECK(counts[1] == counts[0]);
}

TEST_ON_DEVICES(sides, a_curtain_has_its_own_light_on_each_side_and_casts_once)
{
    struct sketch sketch =
        curtain_on_a_floor((struct sketch_material){.albedo = splat(1), .transmission = 0.5f, .double_sided = true});
    const struct baked *baked = bake_sketch(&sketch, device, QUICK MORNING "bounces: 0");
    CHECK_NEAR(baked_grey(baked, (vec3){0, 1, 0}, EAST), MORNING_LUX, 0.1);
    CHECK_NEAR(baked_grey(baked, (vec3){0, 1, 0}, WEST), 0, 0.01);
    CHECK_NEAR(baked_grey(baked, (vec3){-1, 0, 0}, UP), MORNING_LUX / 2, 0.1);
    CHECK_NEAR(info_number(baked->info, "triangles"), 4, 0);
}

TEST(sides, faces_that_an_artist_has_doubled_become_single_sided_and_are_not_doubled_again)
{
    struct sketch sketch = open_floor(6);
    sketch_add(&sketch, "curtain", shape_joined(upright(0, 0, -1, 2), shape_flipped(upright(0, 0, -1, 2))),
               black(&sketch, true));
    const struct baked *baked = bake_sketch(&sketch, "cpu", QUICK MORNING);
    CHECK_NEAR(baked_grey(baked, (vec3){0, 1, 0}, EAST), MORNING_LUX, 0.1);
    CHECK_NEAR(baked_grey(baked, (vec3){0, 1, 0}, WEST), 0, 0.01);
    CHECK(baked->bake.scene.triangle_count == 6 && !baked->bake.model.primitives[1].double_sided);
}

TEST(sides, a_glowing_curtain_emits_once_from_each_side)
{
    struct sketch sketch = sketch_create();
    add_black(&sketch, "floor", shape_floor(2, 0));
    add_made_of(&sketch, shape_floor(1, 1), (struct sketch_material){.emission = splat(10), .double_sided = true});
    const struct baked *baked = bake_sketch(&sketch, "cpu", "texels_per_unit: 8");
    double wanted = lux_from_panel((vec3){0, 0, 0}, (vec3){-0.5f, 1, -0.5f}, (vec3){0.5f, 1, 0.5f}, 10);
    CHECK(baked->bake.model.instance_count == 3);
    CHECK_NEAR(baked_grey(baked, (vec3){0, 0, 0}, UP), wanted, 0.02 * wanted);
}

TEST(sides, an_export_has_two_single_sided_faces_and_a_picture_shows_each)
{
    struct sketch sketch = curtain_on_a_floor((struct sketch_material){.albedo = splat(0.5f), .double_sided = true});
    const struct baked *baked = bake_sketch(&sketch, "cpu", QUICK MORNING "bounces: 0");
    const struct exported *exported = EXPORT(baked, "out", NULL);
    REQUIRE(json_array_size(json_at(exported->manifest, "instances")) == 3);
    for (size_t instance = 1; instance < 3; instance++) {
        json_t *primitive = exported_primitive(exported, instance);
        const vec4 *at = corner_values(&exported->scene, primitive, "attributes/POSITION").values;
        vec3 face = normalised(cross3(minus(xyz(at[1]), xyz(at[0])), minus(xyz(at[2]), xyz(at[0]))));
        CHECK_NEAR(face.x, instance == 1 ? -1 : 1, 1e-6);
        CHECK_NEAR(corner_values(&exported->scene, primitive, "attributes/NORMAL").values->x, face.x, 1e-6);
        CHECK(!json_object_get(gltf_follow(&exported->scene, "materials", primitive, "material"), "doubleSided"));
        CHECK(!json_object_get(primitive, KEY_HALF));
    }
    struct exr_image east = RENDER(baked, "--size", "4x4", "--camera", "1,1,0:0,1,0:20");
    CHECK_COLOUR(image_pixel(east, 2, 2), splat(0.5 * MORNING_LUX / PI), 0.01, 0);
    CHECK_COLOUR(image_pixel(RENDER(baked, "--size", "4x4", "--camera", "-1,1,0:0,1,0:20"), 2, 2), splat(0), 0, 1e-3);
}

TEST(sides, a_bake_of_an_export_takes_the_two_faces_for_one_surface)
{
    struct sketch sketch = curtain_on_a_floor(
        (struct sketch_material){.albedo = splat(1), .emission = splat(5), .transmission = 0.5f, .double_sided = true});
    const char *keys = QUICK MORNING "bounces: 0";
    const struct baked *first = bake_sketch(&sketch, "cpu", "%s", keys);
    EXPORT(first, "out", NULL);
    const struct baked *second = bake_job(test_job(test_path("out/scene.glb"), keys), "cpu");
    CHECK_NEAR(info_number(second->info, "area"), info_number(first->info, "area"), 1e-4);
    for (int side = -1; side <= 1; side += 2) {
        float wanted = baked_grey(first, (vec3){0.5f * (float)side, 0, 0}, UP);
        CHECK_NEAR(baked_grey(second, (vec3){0.5f * (float)side, 0, 0}, UP), wanted, 0.02 * wanted);
    }
}

TEST(sides, a_back_that_one_instance_shows_is_lit_and_kept_uvs_stay)
{
    struct sketch sketch = open_floor(6);
    add_black(&sketch, "wall", shape_box((vec3){0.001f, 0, -3}, (vec3){1, 2, 1}));
    struct shape panel = shape_with(upright(0, 0.1f, -0.5f, 1), SHAPE_NORMALS | SHAPE_UVS | SHAPE_LIGHTMAP_UVS);
    int mesh = sketch_mesh(&sketch, panel, black(&sketch, true));
    sketch_node(&sketch, mesh, (struct sketch_node){"on the wall", .translation = {0, 0, -2}});
    sketch_node(&sketch, mesh, (struct sketch_node){"mirrored", {0, 0, 2}, .scale = {1, 1, -1}});
    const struct baked *baked = bake_sketch(&sketch, "cpu", QUICK MORNING);
    CHECK_NEAR(baked_grey(baked, (vec3){0, 0.5f, 2}, EAST), MORNING_LUX, 0.1);
    CHECK_NEAR(baked_grey(baked, (vec3){0, 0.5f, 2}, WEST), 0, 0.01);
    CHECK(!info_warns(baked->info, "TEXCOORD_1"));
}

/* 25 small squares that face west: a row of separate leaves, or the tiles of one wall. */
static const struct baked *bake_squares(float gap, bool double_sided)
{
    struct sketch sketch = open_floor(6);
    int mesh = sketch_mesh(&sketch, upright(0, 0, 0, 0.25f), black(&sketch, double_sided));
    for (int row = 0; row < 5; row++)
        for (int column = 0; column < 5; column++)
            sketch_node(&sketch, mesh,
                        (struct sketch_node){.translation = {0, (0.25 + gap) * row, (0.25 + gap) * column}});
    return bake_sketch(&sketch, "cpu", QUICK MORNING);
}

TEST(sides, leaves_keep_one_set_of_texels_on_their_brighter_side_but_tiles_get_two)
{
    double single = texels(bake_squares(0.1f, false));
    const struct baked *leaves = bake_squares(0.1f, true);
    CHECK(texels(leaves) == single);
    CHECK_NEAR(baked_grey(leaves, (vec3){0, 0.45f, 0.45f}, EAST), MORNING_LUX, 0.1);
    CHECK(leaves->bake.model.primitives[1].double_sided);
    const struct baked *tiles = bake_squares(0, true);
    CHECK_NEAR(baked_grey(tiles, (vec3){0, 0.6f, 0.6f}, EAST), MORNING_LUX, 0.1);
    CHECK_NEAR(baked_grey(tiles, (vec3){0, 0.6f, 0.6f}, WEST), 0, 0.01);
}

TEST(sides, a_dark_room_or_cupboard_that_faces_inwards_keeps_its_inside)
{
    for (int large = 0; large < 2; large++) {
        float half = large ? 2 : 0.3f;
        struct sketch sketch = open_floor(6);
        sketch_add(&sketch, "room", shape_moved(shape_room(2 * half), (vec3){0, -0.05f, 0}), black(&sketch, true));
        const struct baked *baked = bake_sketch(&sketch, "cpu", QUICK MORNING);
        CHECK_NEAR(baked_grey(baked, (vec3){half, half, 0}, EAST), MORNING_LUX, 0.1);
        CHECK_NEAR(baked_grey(baked, (vec3){half, half, 0}, WEST), 0, 0.01);
        CHECK_NEAR(baked_grey(baked, (vec3){0.95f * half, 0, 0}, UP), 0, 0.01);
    }
}

static const char *curtain_job(bool double_sided, float floor_size, const char *keys)
{
    struct sketch sketch = open_floor(floor_size);
    sketch_add(&sketch, "curtain", upright(0, 0, -1, 2), black(&sketch, double_sided));
    return test_job(test_scene(&sketch, "curtain.glb"), test_text("texels_per_unit: 4\n" MORNING "%s", keys));
}

TEST(sides, a_bake_resumes_with_its_sides_and_starts_again_when_a_material_gains_one)
{
    const char *archive = test_path("a.h5");
    CHECK_STATUS(BAKE(curtain_job(false, 12, "samples: 16"), archive), 0);
    CHECK_SAYS(BAKE(curtain_job(true, 12, "samples: 16"), archive), "changed: double-sided surfaces");
    const char *job = curtain_job(true, 12, "samples: 32");
    CHECK_SAYS(BAKE(job, archive), "resuming");
    CHECK_SAME_DIGEST(info_of(archive), undisturbed_info(job));
    CHECK_NEAR(baked_grey(baked_open(archive), (vec3){0, 1, 0}, EAST), MORNING_LUX, 0.1);
}

TEST(sides, an_archive_of_fronts_alone_resumes_unless_much_of_its_light_is_missing)
{
    for (int large = 0; large < 2; large++) {
        const char *archive = test_path(large ? "large.h5" : "small.h5");
        CHECK_STATUS(BAKE(curtain_job(false, large ? 12 : 3, "samples: 16"), archive), 0);
        hid_t file = tamper_open(archive);
        REQUIRE(H5Adelete_by_name(file, "identity", "sides", H5P_DEFAULT) >= 0 && H5Fclose(file) >= 0);
        for (int samples = 32; samples <= 64; samples *= 2) {
            struct command *bake = BAKE(curtain_job(true, large ? 12 : 3, test_text("samples: %d", samples)), archive);
            CHECK_STATUS(bake, 0);
            CHECK_SAYS(bake, large || samples > 32 ? "resuming" : "set aside");
        }
        CHECK(baked_open(archive)->bake.model.instance_count == (large ? 2 : 3));
    }
}

TEST(sides, a_watched_edit_that_shows_a_back_gives_the_bits_of_a_fresh_bake)
{
    struct sketch sketch = open_floor(4);
    sketch_add(&sketch, "cabin", shape_box((vec3){-1, 0, -1}, (vec3){1, 2, 1}), black(&sketch, true));
    const char *scene = test_scene(&sketch, "cabin.glb"), *job = test_path("watched.yaml"),
               *archive = test_path("a.h5");
    struct command *bake = NULL;
    static const char *const places[] = {"[0, 3, 0]", "[0, 1, 0]", "[0.2, 1, 0]", "[0, 4, 0]"};
    for (size_t i = 0; i < COUNT_OF(places); i++) {
        const char *keys = test_text(QUICK "lights: [{type: point, intensity: 5, position: %s}]", places[i]);
        const char *wanted = info_digest(undisturbed_info(test_job(scene, keys)));
        REQUIRE(rename(test_job(scene, keys), job) == 0);
        bake = bake ? bake : START(LIGHTFARM, BAKE_WORDS(job, archive, "--watch"));
        await_rests(bake, i + 1);
        CHECK(strcmp(info_digest(info_of(archive)), wanted) == 0);
    }
    command_signal(bake, SIGINT);
    CHECK_STATUS(command_wait(bake), 0);
}
