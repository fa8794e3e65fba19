/* KHR_materials_diffuse_transmission. */
#include "tests/export/exported.h"
#include "tests/transport/known.h"

#define EXTENSION "KHR_materials_diffuse_transmission"
#define UNLIT_CLOTH "objects: [{match: cloth, lightmap: false}]\n"
#define SUN_FROM_BELOW "lights: [{type: sun, direction: [0, 1, 0], intensity: 100, angle: 0}]\n"
#define AMBER ((vec3){1, 0.5f, 0.25f})

/* Adds a shape named "cloth", and returns its material's extension, which the sketch owns. */
static json_t *add_cloth(struct sketch *sketch, struct shape shape, struct sketch_material material, float factor,
                         vec3 colour)
{
    int index = sketch_material(sketch, material);
    json_t *extension = json_pack("{sf so}", "diffuseTransmissionFactor", factor, "diffuseTransmissionColorFactor",
                                  gltf_triple(colour));
    sketch_extend(sketch, sketch_item(sketch, "materials", index), EXTENSION, extension);
    sketch_add(sketch, "cloth", shape, index);
    return extension;
}

static void set_texture(struct sketch *sketch, json_t *extension, const char *key, struct sketch_image image)
{
    json_object_set_new(extension, key, json_pack("{si}", "index", sketch_texture(sketch, image)));
}

/* The floor is so small and so near that the blind fills its sky. */
static struct sketch under_a_blind(struct sketch_material material, float factor, json_t **extension)
{
    struct sketch sketch = open_floor(0.25f);
    *extension = add_cloth(&sketch, shape_floor(40, 0.1f), material, factor, AMBER);
    return sketch;
}

TEST_ON_DEVICES(diffuse_transmission, a_blind_passes_its_share_of_the_sun_with_no_noise)
{
    json_t *extension;
    struct sketch sketch = under_a_blind((struct sketch_material){.albedo = splat(0.8f)}, 0.4f, &extension);
    gltf_append(sketch.document.root, "extensionsRequired", json_string(EXTENSION));
    struct spread light = baked_everywhere(bake_sketch(&sketch, device, NOON UNLIT_CLOTH "samples: 16"));
    CHECK_COLOUR(light.least, scaled(AMBER, 40), 0.001, 0);
    CHECK_COLOUR(light.most, scaled(AMBER, 40), 0.001, 0);
}

/* The floor is under the one pixel of each that is not zero. sRGB 188 is 0.503, and alpha is linear. */
TEST_ON_DEVICES(diffuse_transmission, its_textures_give_the_colour_in_srgb_and_the_factor_in_alpha)
{
    const uint32_t colours[] = {0, 0x00ffffbc, 0}, factors[] = {0, 0, 0, 0x80000000};
    json_t *extension;
    struct sketch sketch = under_a_blind((struct sketch_material){0}, 1, &extension);
    set_texture(&sketch, extension, "diffuseTransmissionColorTexture", (struct sketch_image){3, 1, colours, false});
    set_texture(&sketch, extension, "diffuseTransmissionTexture", (struct sketch_image){2, 2, factors, false});
    sketch_extend(&sketch, json_object_get(extension, "diffuseTransmissionTexture"), "KHR_texture_transform",
                  json_pack("{s[ff]}", "offset", 0.25, 0.25));
    const struct baked *baked = bake_sketch(&sketch, device, NOON UNLIT_CLOTH "samples: 16");
    CHECK_COLOUR(baked_everywhere(baked).mean, scaled((vec3){0.503f, 0.5f, 0.25f}, 100 * 128 / 255.0f), 0.005, 0);
}

/* Of the sun, a half misses the blind, an eighth passes as through glass, and three eighths are scattered. */
TEST_ON_DEVICES(diffuse_transmission, alpha_and_glass_take_their_shares_first)
{
    json_t *extension;
    struct sketch sketch = under_a_blind(
        (struct sketch_material){.albedo = splat(1), .alpha_mode = "BLEND", .alpha = 0.5f, .transmission = 0.25f}, 0.8f,
        &extension);
    const struct baked *baked = bake_sketch(&sketch, device, NOON UNLIT_CLOTH "samples: 1024");
    CHECK_COLOUR(baked_everywhere(baked).mean, plus_scaled(splat(62.5f), AMBER, 37.5f * 0.8f), 0.01, 0);
}

TEST(diffuse_transmission, a_rule_for_transmission_replaces_it_in_the_bake_and_the_export)
{
    const char *const rules[] = {"materials: [{match: linen, transmission: 0}]", "override_albedo: 0.5"};
    for (size_t i = 0; i < COUNT_OF(rules); i++) {
        json_t *extension;
        struct sketch sketch = under_a_blind((struct sketch_material){.name = "linen"}, 0.5f, &extension);
        const struct baked *baked = bake_sketch(&sketch, "cpu", NOON UNLIT_CLOTH "samples: 16\n%s", rules[i]);
        CHECK_COLOUR(baked_everywhere(baked).most, splat(0), 0, 0);
        const json_t *material = json_at(EXPORT(baked, "three", "--target", "three")->scene.root, "materials/1");
        CHECK(material && !gltf_extension(material, EXTENSION));
    }
}

/* A white cloth absorbs nothing, so every texel in a room of 1 nit holds pi, the cloth's own too. There are enough of
 * them for a guide, and both kinds of ray find the walls. */
TEST_ON_DEVICES(diffuse_transmission, a_white_cloth_is_invisible_in_a_furnace)
{
    struct sketch sketch = furnace(0);
    struct sketch_material white = {.albedo = splat(1)};
    add_cloth(&sketch, shape_floor(0.8f, 0.2f), white, 0.3f, splat(1));
    add_cloth(&sketch, shape_flipped(shape_box((vec3){-0.3f, 0.3f, -0.3f}, (vec3){0.3f, 0.9f, 0.3f})), white, 0.6f,
              splat(1));
    const struct baked *baked = bake_sketch(&sketch, device, "texels_per_unit: 32\nsamples: 16\nbounces: 64");
    REQUIRE(baked->bake.unwrapped.layout.texel_count > 8192);
    CHECK_COLOUR(baked_everywhere(baked).mean, splat(PI), 0.005, 0);
}

/* Of the light that meets the globe from inside, 0.4 leaves and 0.3 is reflected to meet it again. So 4/7 gets out,
 * and from outside an evenly bright ball lights as a point does. */
TEST_ON_DEVICES(diffuse_transmission, a_lamp_in_a_globe_lights_the_floor)
{
    struct sketch sketch = open_floor(0.5f);
    add_cloth(&sketch, shape_moved(shape_sphere(0.5f, 64), UP), (struct sketch_material){.albedo = splat(0.5f)}, 0.4f,
              splat(1));
    sketch_light(&sketch, (struct sketch_light){"point", 70, .position = UP});
    const struct baked *baked = bake_sketch(&sketch, device, UNLIT_CLOTH "bounces: 16\nsamples: 1024");
    for (int i = 0; i < 9; i++)
        CHECK_NEAR(baked_grey(baked, grid_point(i, 3, 0.2f), UP) / lux_from_point(grid_point(i, 3, 0.2f), UP, 40), 1,
                   0.05);
}

/* Times the base colour, the texel gives what the front sends out: 0.75 of the light on it in the base colour, and 0.25
 * of that behind it in amber. A mixed sun is left to the engine only on the front. */
TEST_ON_DEVICES(diffuse_transmission, its_own_texels_hold_the_light_of_both_sides)
{
    const vec3 base = {0.5f, 0.5f, 0.5f};
    struct sketch sketch = sketch_create();
    add_cloth(&sketch, shape_floor(0.5f, 0), (struct sketch_material){.albedo = base}, 0.25f, AMBER);
    const struct baked *baked = bake_sketch(&sketch, device,
                                            "layers: [shadowmask, directional]\nenvironment: {color: [10, 10, 10]}\n"
                                            "lights: [{type: sun, direction: [0, 1, 0], intensity: 100, mixed: true}]");
    vec3 wanted = plus_scaled(scaled(base, 0.75f * 10 * PI), AMBER, 0.25f * (100 + 10 * PI));
    CHECK_COLOUR(product(baked_everywhere(baked).mean, base), wanted, 0.005, 0);
    CHECK(baked_look_up(baked, BAKED_DIRECTIONAL_Y, splat(0), UP).x > 50);
}

/* The base map is white and black where the cloth is there, so its mean is a half. */
TEST_ON_DEVICES(diffuse_transmission, dark_print_puts_no_halo_in_its_texels)
{
    const uint32_t pixels[] = {0xffffffff, 0xff000000, 0, 0};
    struct sketch sketch = sketch_create();
    add_cloth(&sketch, shape_floor(0.5f, 0),
              (struct sketch_material){
                  .albedo = splat(1), .alpha_mode = "MASK", .alpha = 1, .texture = {2, 2, pixels, false}},
              0.25f, AMBER);
    struct spread light = baked_everywhere(bake_sketch(&sketch, device, SUN_FROM_BELOW "samples: 16"));
    CHECK_COLOUR(light.least, scaled(AMBER, 50), 0.02, 0);
    CHECK_COLOUR(light.most, scaled(AMBER, 50), 0.02, 0);
}

TEST_ON_DEVICES(diffuse_transmission, cloth_that_is_flush_with_a_roof_lets_nothing_through_it)
{
    json_t *extension;
    struct sketch sketch = under_a_blind((struct sketch_material){.alpha_mode = "BLEND", .alpha = 0.9f}, 1, &extension);
    add_black(&sketch, "cloth", shape_floor(50, 0.1f));
    CHECK_COLOUR(baked_everywhere(bake_sketch(&sketch, device, NOON UNLIT_CLOTH "samples: 16")).most, splat(0), 0, 0);
}

TEST(diffuse_transmission, a_missing_texture_is_named_and_the_factor_stands_alone)
{
    json_t *extension;
    struct sketch sketch = under_a_blind((struct sketch_material){0}, 0.4f, &extension);
    int image = sketch_push(&sketch, "images", json_pack("{ss}", "uri", "weave.png"));
    int texture = sketch_push(&sketch, "textures", json_pack("{si}", "source", image));
    json_object_set_new(extension, "diffuseTransmissionTexture", json_pack("{si}", "index", texture));
    const struct baked *baked = bake_sketch(&sketch, "cpu", NOON UNLIT_CLOTH "samples: 16");
    CHECK(info_warns(baked->info, "weave.png"));
    CHECK_COLOUR(baked_everywhere(baked).mean, scaled(AMBER, 40), 0.001, 0);
}

/* Rays drawn by the cosine would find each globe once in some 2,000. The two are one mesh, and pass 4/7 as above. */
TEST_ON_DEVICES(diffuse_transmission, small_shades_light_a_floor_and_a_probe_evenly)
{
    const vec3 lamps[] = {{-0.5f, 2, 0}, {1, 2, 0}};
    struct sketch sketch = open_floor(0.5f);
    struct shape globes = {0};
    for (int i = 0; i < 2; i++) {
        shape_add(&globes, shape_moved(shape_sphere(0.05f, 32), lamps[i]));
        sketch_light(&sketch, (struct sketch_light){"point", 70, .position = lamps[i]});
    }
    add_cloth(&sketch, globes, (struct sketch_material){.albedo = splat(0.5f)}, 0.4f, splat(1));
    const struct baked *baked =
        bake_sketch(&sketch, device, UNLIT_CLOTH "bounces: 16\nsamples: 4096\nprobes: {positions: [[0.25, 1, 0]]}");
    for (int i = 0; i < 25; i++) {
        vec3 point = grid_point(i, 5, 0.2f);
        double wanted = lux_from_point(point, lamps[0], 40) + lux_from_point(point, lamps[1], 40);
        CHECK_NEAR(baked_grey(baked, point, UP) / wanted, 1, 0.1);
    }
    CHECK_NEAR(baked_everywhere(baked).mean.x,
               lux_from_point(splat(0), lamps[0], 40) + lux_from_point(splat(0), lamps[1], 40), 0.4);
    CHECK_NEAR(baked_harmonic(baked, 0, 0).x / (0.2821 * 2 * 40 / 1.5625), 1, 0.1);
}

TEST(diffuse_transmission, a_factor_that_is_no_number_is_refused_by_name)
{
    json_t *extension;
    struct sketch sketch = under_a_blind((struct sketch_material){0}, 0.4f, &extension);
    json_object_set_new(extension, "diffuseTransmissionFactor", json_string("0.4"));
    const struct command *check = RUN(LIGHTFARM, "check", test_scene(&sketch, "blind.glb"));
    CHECK(check->status != 0 && strstr(check->err, "diffuseTransmissionFactor"));
}

TEST(diffuse_transmission, a_lit_blind_is_not_stitched_to_the_wall_beside_it)
{
    struct sketch sketch = open_floor(1);
    add_cloth(&sketch, shape_moved(shape_floor(1, 0), (vec3){1, 0, 0}), (struct sketch_material){.albedo = splat(0.5f)},
              0.5f, splat(1));
    const struct baked *baked = bake_sketch(&sketch, "cpu", SUN_FROM_BELOW "samples: 16\ndenoise: filter");
    CHECK_NEAR(baked_grey(baked, (vec3){0.49f, 0, 0}, UP), 0, 0.1);
    CHECK_NEAR(baked_grey(baked, (vec3){0.51f, 0, 0}, UP), 100, 0.1);
}
