/* three.js draws real exports in headless Chromium. */
#include <stdio.h>

#include "common/file.h"
#include "tests/engines/pictures.h"

#define EYE ((vec3){2.5f, 3.5f, 5}) /* of SHOT_FLAGS */

static const char *const renderers[] = {"webgl", "webgpu"};

/* Has 16 samples for each of our pixels. */
static struct exr_image picture_by(const char *renderer, const struct exported *exported, const char *more)
{
    return browser_shot("three", exported, shot(4, test_text(", \"renderer\": \"%s\"%s", renderer, more)));
}

/* Returns where a point is in a picture of SHOT_FLAGS, in our pixels. */
static vec2 projected(vec3 point)
{
    struct view view = {EYE, {0, 0.3f, 0}, 40 * PI / 180, 1.5f};
    struct frame frame = view_frame(view);
    vec3 back = minus(EYE, point);
    float pixels = HEIGHT / 2.0f / tanf(view.fov / 2) / dot3(back, frame.z);
    return (vec2){WIDTH / 2.0f - pixels * dot3(back, frame.x), HEIGHT / 2.0f + pixels * dot3(back, frame.y)};
}

static vec3 seen_at(struct exr_image picture, vec3 point)
{
    vec2 place = projected(point);
    float fineness = (float)picture.width / WIDTH;
    return image_pixel(picture, place.x * fineness, place.y * fineness);
}

static float exposure_of(const struct exported *exported)
{
    return NUMBER_AT(exported->manifest, "exposure");
}

#define PROP ((vec3){0, 1.2f, 1.5f})

TEST(slow_engines, three_draws_every_encoding_as_render_does)
{
    const struct baked *baked = bake_yard(0);
    const char *const encodings[] = {"half", "exr", "hdr", "ktx2"};
    for (size_t i = 0; i < COUNT_OF(encodings); i++) {
        const struct exported *exported = EXPORT(baked, encodings[i], "--target", "three", "--encoding", encodings[i]);
        check_alike(encodings[i], picture_by(renderers[i % 2], exported, ""), our_picture(baked, exported), 0.03f);
    }
}

TEST(slow_engines, three_draws_a_compressed_scene)
{
    struct sketch sketch = sketch_packed();
    const struct baked *baked =
        bake_sketch(&sketch, "cpu",
                    "samples: 16\ntexels_per_unit: 16\nlights: [{type: sun, intensity: 9, direction: [-1, -1, -2]}]");
    const struct exported *exported = EXPORT(baked, "out", "--target", "three");
    CHECK(json_is_true(json_at(exported->manifest, "meshopt")));
    check_alike("meshopt", picture_by("webgl", exported, ""), our_picture(baked, exported), 0.03f);
    const char *floats = test_text("%s/scene.glb", EXPORT(baked, "floats", "--target", "godot")->folder);
    CHECK_STATUS(RUN("node", "tests/engines/validate.js", test_path("out/scene.glb"), floats), 0);
}

TEST(slow_engines, three_lights_nothing_twice)
{
    check_lit_once("three");
}

#define MOVE_PROP ", \"environment\": 1, \"prop\": [[-3, 0.4, -3], [0, 1.2, 1.5]]"

/* Checks the middle of the ball in a picture with MOVE_PROP. */
static void check_prop(struct exr_image picture, const struct baked *baked, double exposure)
{
    vec3 back = normalised(minus(EYE, PROP));
    CHECK_COLOUR(seen_at(picture, PROP), scaled(baked_probe_irradiance(baked, 0, back), exposure / PI), 0.03, 0);
}

TEST(slow_engines, three_lights_a_moving_prop_by_the_probes)
{
    const struct baked *baked = bake_yard(0);
    const struct exported *exported = EXPORT(baked, "out", "--target", "three");
    for (size_t i = 0; i < COUNT_OF(renderers); i++)
        check_prop(picture_by(renderers[i], exported, MOVE_PROP), baked, exposure_of(exported));
}

/* The rod has no lightmap, and runs from a lit room through the wall into a sealed one. The camera is outside both. */
TEST(slow_engines, three_lights_each_pixel_by_the_probe_volume)
{
    struct sketch sketch = sketch_create();
    int grey = add_paint(&sketch, (struct sketch_material){.albedo = splat(0.6f)}, 0);
    for (int i = 0; i < 2; i++)
        sketch_add(&sketch, "Room", shape_moved(shape_room(2.4f), (vec3){i ? 1.25f : -1.25f, -1, 0}), grey);
    sketch_add(&sketch, "Rod", shape_box((vec3){-2, 0, 0.5f}, (vec3){2, 0.3f, 0.8f}), grey);
    sketch_add(&sketch, "Ball", shape_moved(shape_sphere(0.4f, 24), (vec3){1.3f, -0.4f, -0.3f}), grey);
    const struct baked *baked = bake_sketch(&sketch, "cpu",
                                            "views: [{position: [2.5, 3.5, 5], target: [0, 0.3, 0], fov: 40}]\n"
                                            "texels_per_unit: 8\nsamples: 64\nprobes: auto\nobjects: [{match: Rod, "
                                            "lightmap: false}, {match: Ball, lightmap: false}]\n"
                                            "lights: [{type: point, position: [1.6, 1, 0], intensity: 9, group: "
                                            "lamp}]\nscenarios: {white: {}, red: {lamp: [1, 0.3, 0.1]}}");
    const struct exported *exported = EXPORT(baked, "out", "--target", "three", "--groups");
    check_alike("as it loads, from the job's view", picture_by("webgl", exported, ", \"ownCamera\": true"),
                our_picture(baked, exported), 0.03f);
    const char *exposure = test_text("%.9g", NUMBER_AT(exported->manifest, "exposure"));
    check_alike("tinted", picture_by("webgpu", exported, ", \"mix\": {\"lamp\": [1, 0.3, 0.1]}"),
                RENDER(baked, SHOT_FLAGS, "--scenario", "red", "--exposure", exposure), 0.03f);
}

static struct exr_image scenario_picture(const struct baked *baked, const char *name, double exposure)
{
    return RENDER(baked, SHOT_FLAGS, "--scenario", name, "--exposure", test_text("%.9g", exposure));
}

TEST(slow_engines, three_switches_a_lamp_and_fades_day_to_night)
{
    const struct baked *baked = bake_yard_with(
        0, "lights: [{node: sun, group: sun}, {node: lamp, group: lamp}]\nmaterials: [{match: glow, group: glow}]\n"
           "scenarios: {day: {glow: 0}, night: {sun: 0, lamp: [0.002, 0.001, 0.0005], glow: 0.0005}, out: {lamp: 0}}");
    const struct exported *exported = EXPORT(baked, "out", "--target", "three", "--groups");
    double exposure = NUMBER_AT(exported->manifest, "exposure");
    double night_exposure = NUMBER_AT(exported->manifest, "scenarios/1/exposure");
    struct exr_image day = scenario_picture(baked, "day", exposure),
                     night = scenario_picture(baked, "night", night_exposure);
    CHECK(night_exposure > 500 * exposure);
    check_alike("as it loads", browser_picture("three", exported, ""), day, 0.03f);
    check_alike("with the lamp out", picture_by("webgl", exported, ", \"mix\": {\"lamp\": 0}"),
                scenario_picture(baked, "out", exposure), 0.03f);
    check_alike("night", picture_by("webgl", exported, ", \"fade\": [\"day\", \"night\", 1]"), night, 0.03f);
    for (size_t i = 0; i < (size_t)3 * WIDTH * HEIGHT; i++)
        day.values[i] += 0.75f * (night.values[i] - day.values[i]);
    check_alike("dusk", picture_by("webgpu", exported, ", \"fade\": [\"day\", \"night\", 0.75]"), day, 0.03f);

    /* A lone lamp's probes ring, so the prop is compared with an export that has had the same deringing. */
    const struct exported *plain = EXPORT(baked, "night", "--target", "three", "--scenario", "night");
    check_alike("a prop at night", picture_by("webgl", exported, MOVE_PROP ", \"fade\": [\"day\", \"night\", 1]"),
                picture_by("webgl", plain, MOVE_PROP), 0.02f);
}

/* `render` has neither normal maps nor props, so it takes the browser's pixels in a box round each. */
static void leave_out(struct exr_image wanted, struct exr_image got, vec3 middle, int radius)
{
    vec2 place = projected(middle);
    for (int y = (int)place.y - radius; y <= (int)place.y + radius; y++)
        for (int x = (int)place.x - radius; x <= (int)place.x + radius; x++)
            ((vec3 *)wanted.values)[y * WIDTH + x] = block_mean(got, x, y, 1);
}

/* The prop begins in the sealed room and ends in the lit one. The walls and the crate must share one material. */
TEST(slow_engines, three_draws_two_rooms_on_every_renderer)
{
    const struct baked *baked = bake_two_rooms();
    const struct exported *exported = EXPORT(baked, "out", "--target", "three");
    REQUIRE(json_array_size(json_at(exported->manifest, "lightmaps")) == 1);
    const vec3 prop = {1.2f, 0.1f, 0.8f}, back = normalised(minus(EYE, prop));
    const char *const names[] = {"webgl", "webgpu", "fallback"};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        struct exr_image got =
            picture_by(names[i], exported, ", \"materials\": 3, \"prop\": [[-1.2, 0, 0], [1.2, 0.1, 0.8]]");
        struct exr_image wanted = our_picture(baked, exported);
        leave_out(wanted, got, (vec3){1.7f, 0.1f, -1.15f}, 14);
        leave_out(wanted, got, prop, 11);
        check_alike(names[i], got, wanted, 0.03f);
        CHECK_COLOUR(seen_at(got, prop),
                     scaled(lit_room_light(baked, plus_scaled(prop, back, 0.3f), back), exposure_of(exported) / PI),
                     0.03, 0);
        const vec3 sealed[] = {{-0.95f, -1, 0.9f}, {-0.95f, -0.7f, 0.4f}, {-1.5f, 0.5f, -1.2f}, {-2.45f, 0, 0}};
        for (size_t k = 0; k < COUNT_OF(sealed); k++)
            CHECK_COLOUR(seen_at(got, sealed[k]), splat(0), 0, 1e-4);
    }
}

/* The lamps have one colour and strength but different channels, and three.js's own falloff differs from glTF's. */
TEST(slow_engines, three_gives_each_mixed_lamp_its_channel_and_falloff)
{
    struct sketch sketch = sketch_create();
    int grey = add_paint(&sketch, (struct sketch_material){.albedo = splat(0.6f)}, 0);
    sketch_add(&sketch, "Floor", shape_floor(7, 0), grey);
    sketch_add(&sketch, "Wall", shape_box((vec3){-0.1f, 0, -1.5f}, (vec3){0.1f, 1, 1.5f}), grey);
    const struct baked *baked = bake_sketch(
        &sketch, "cpu",
        "samples: 32\ntexels_per_unit: 10\nlayers: [shadowmask]\nlights:\n"
        "- {type: point, position: [-1, 1.2, 0], intensity: 4, range: 4, mixed: true}\n"
        "- {type: point, position: [1, 1.2, 0], intensity: 4, range: 4, mixed: true}\n"
        "- {type: spot, position: [1, 2, 2], direction: [-1, -2, -1], inner_angle: 15, intensity: 9, mixed: true}\n"
        "- {type: sun, direction: [1, -1, 0.5], intensity: 1, mixed: true}");
    const struct exported *exported = EXPORT(baked, "out", "--target", "three");
    for (size_t i = 0; i < COUNT_OF(renderers); i++)
        check_alike(renderers[i], picture_by(renderers[i], exported, ""), our_picture(baked, exported), 0.03f);
}

static int add_metal(struct sketch *sketch, double roughness)
{
    int index = sketch_material(sketch, (struct sketch_material){.albedo = splat(1)});
    gltf_merge(json_at(sketch_item(sketch, "materials", index), "pbrMetallicRoughness"),
               json_pack("{si sf}", "metallicFactor", 1, "roughnessFactor", roughness));
    return index;
}

/* The radiance of a white GGX metal that faces up, for each lux along `light`. It leaves out multiple scattering, for
 * which three.js adds about a tenth. */
static float metal_radiance(vec3 light, vec3 view, float roughness)
{
    float alpha2 = powf(roughness, 4), facet = normalised(plus(light, view)).y;
    float distribution = alpha2 / (PI * square(square(facet) * (alpha2 - 1) + 1));
    float masking = light.y * sqrtf(alpha2 + (1 - alpha2) * square(view.y))
                    + view.y * sqrtf(alpha2 + (1 - alpha2) * square(light.y));
    return distribution * light.y / (2 * masking);
}

/* Under a lone sun, the directional layer must give what the sun itself would. */
static void check_sunlit_panels(struct exr_image picture, vec3 lux)
{
    const vec3 sun = normalised((vec3){-2, 2, -2}), plate = {1, 0, 1};
    for (int i = 0; i < 2; i++) {
        vec3 normal = normalised((vec3){i ? -63.5f : 64.5f, 102.5f, 0});
        CHECK_COLOUR(seen_at(picture, (vec3){i ? -0.5f : -1.5f, 0, 0}), scaled(lux, 0.6f / PI * dot3(normal, sun)),
                     0.03, 0);
    }
    CHECK_COLOUR(seen_at(picture, plate), scaled(lux, metal_radiance(sun, normalised(minus(EYE, plate)), 0.45f)), 0.15,
                 0);
}

TEST(slow_engines, three_takes_normal_maps_and_highlights_from_the_directional_layer)
{
    struct sketch sketch = sketch_create();
    sketch_add(&sketch, "Panel", shape_quad((vec3){-2, 0, 1}, (vec3){2, 0, 0}, (vec3){0, 0, -2}),
               add_ridged_paint(&sketch));
    sketch_add(&sketch, "Plate", shape_moved(shape_floor(1.5f, 0), (vec3){1, 0, 1}), add_metal(&sketch, 0.45));
    const struct baked *baked = bake_sketch(&sketch, "cpu",
                                            "samples: 16\ntexels_per_unit: 8\nlayers: [directional]\n"
                                            "lights: [{type: sun, direction: [2, -2, 2], intensity: 3, group: sun},\n"
                                            "  {type: sun, direction: [-1, -1, 0], intensity: 3, group: "
                                            "moon}]\nscenarios: {day: {moon: 0}, night: {sun: 0}}");
    const struct exported *exported = EXPORT(baked, "out", "--target", "three", "--groups");
    float lux = 3 * exposure_of(exported);
    check_sunlit_panels(picture_by("webgl", exported, ""), splat(lux));
    exported = EXPORT(baked, "night", "--target", "three", "--groups", "--scenario", "night");
    for (size_t i = 0; i < COUNT_OF(renderers); i++)
        check_sunlit_panels(picture_by(renderers[i], exported, ", \"mix\": {\"moon\": 0, \"sun\": [2, 1, 0.5]}"),
                            scaled((vec3){2, 1, 0.5f}, 3 * exposure_of(exported)));
}

/* Adds a glowing square on the wall where the line from a ball to the camera leaves the room. */
static void add_sign(struct sketch *sketch, vec3 ball, struct sketch_material material)
{
    vec3 way = minus(EYE, ball), middle = plus_scaled(ball, way, (1.19f - ball.z) / way.z);
    sketch_add(sketch, material.name,
               shape_quad(plus(middle, (vec3){-0.35f, -0.35f, 0}), (vec3){0, 0.7f, 0}, (vec3){0.7f, 0, 0}),
               add_paint(sketch, material, 0));
}

/* The middle of a mirror ball shows what is behind the camera. Indoors that is a sign, which lies in another direction
 * from the room's probe. The balls of the level are one mesh, so each pixel has to find its room. */
TEST(slow_engines, three_mirrors_the_room_or_the_sky)
{
    const vec3 left = {-1.9f, -0.6f, 0}, right = {0.6f, -0.6f, 0}, prop = {1.9f, 0, 0}, outdoors = {-1.6f, 0.2f, 2};
    struct sketch sketch = sketch_create();
    int grey = add_paint(&sketch, (struct sketch_material){.albedo = splat(0.6f)}, 0);
    struct shape balls = shape_moved(shape_sphere(0.3f, 24), outdoors);
    for (int i = 0; i < 2; i++) {
        sketch_add(&sketch, "Room", shape_moved(shape_room(2.4f), (vec3){i ? 1.25f : -1.25f, -1, 0}), grey);
        balls = shape_joined(balls, shape_moved(shape_sphere(0.3f, 24), i ? right : left));
    }
    sketch_add(&sketch, "Balls", balls, add_metal(&sketch, 0));
    add_sign(&sketch, left, (struct sketch_material){"red", .emission = {4, 0, 0}});
    add_sign(&sketch, right, (struct sketch_material){"green", .emission = {0, 4, 0}});
    add_sign(&sketch, prop, (struct sketch_material){"blue", .emission = {0, 0, 4}});
    const struct baked *baked =
        bake_sketch(&sketch, "cpu",
                    "samples: 64\ntexels_per_unit: 8\nprobes: auto\nenvironment: {color: [1, 2, 3], group: sky}\n"
                    "materials: [{match: green, group: green}]");
    const struct exported *exported = EXPORT(baked, "out", "--target", "three", "--groups", "--exposure", "1");
    for (size_t i = 0; i < COUNT_OF(renderers); i++) {
        struct exr_image got = picture_by(renderers[i], exported, ", \"mirror\": true, \"prop\": [[1.9, 0, 0]]");
        CHECK_COLOUR(seen_at(got, left), ((vec3){4, 0, 0}), 0.05, 0.05);
        CHECK_COLOUR(seen_at(got, right), ((vec3){0, 4, 0}), 0.05, 0.05);
        CHECK_COLOUR(seen_at(got, prop), ((vec3){0, 0, 4}), 0.05, 0.05);
        CHECK_COLOUR(seen_at(got, outdoors), ((vec3){1, 2, 3}), 0.05, 0);
    }
    struct exr_image dimmed = picture_by("webgl", exported, ", \"mix\": {\"green\": 0.5, \"sky\": 0.25}");
    CHECK_COLOUR(seen_at(dimmed, left), ((vec3){4, 0, 0}), 0.05, 0.05);
    CHECK_COLOUR(seen_at(dimmed, right), ((vec3){0, 2, 0}), 0.05, 0.05);
    CHECK_COLOUR(seen_at(dimmed, outdoors), ((vec3){0.25f, 0.5f, 0.75f}), 0.05, 0);
    CHECK_COLOUR(image_pixel(dimmed, 0, 0), ((vec3){0.25f, 0.5f, 0.75f}), 0.01, 0);
}

static const char *write_exr(const char *name, struct exr_image image)
{
    struct bytes file = {0};
    struct error error = {0};
    REQUIRE(exr_write(&image, false, &file, &error) && file_write(test_path(name), file.data, file.size, &error));
    free(file.data);
    return test_path(name);
}

/* The sky differs in every direction. The mirror ball shows a part of it that the background does not. The matte ball
 * has no lightmap, and there are no probes, so the sky lights it. */
TEST(slow_engines, three_shows_the_sky_from_the_camera_of_the_scene)
{
    const vec3 ball = {0, 0.3f, 0}, matte = {2, 0.3f, -1};
    struct sketch sketch = sketch_create();
    sketch_add(&sketch, "Ball", shape_moved(shape_sphere(0.3f, 24), ball), add_metal(&sketch, 0));
    sketch_add(&sketch, "Matte", shape_moved(shape_sphere(0.3f, 24), matte),
               add_paint(&sketch, (struct sketch_material){.albedo = splat(0.6f)}, 0));
    sketch_camera(&sketch, EYE, ball, 40 * PI / 180);
    enum { SKY_WIDTH = 256, SKY_HEIGHT = 128 };
    vec3 *pixels = test_keep(allocate((size_t)SKY_WIDTH * SKY_HEIGHT, sizeof *pixels), free);
    for (int y = 0; y < SKY_HEIGHT; y++)
        for (int x = 0; x < SKY_WIDTH; x++) {
            float around = 2 * PI * ((x + 0.5f) / SKY_WIDTH - 0.5f), down = PI * (y + 0.5f) / SKY_HEIGHT;
            pixels[y * SKY_WIDTH + x] =
                plus(splat(1.5f), (vec3){sinf(down) * cosf(around), cosf(down), sinf(down) * sinf(around)});
        }
    const struct baked *baked =
        bake_sketch(&sketch, "cpu",
                    "samples: 16\nprobes: off\nobjects: [{match: Matte, lightmap: false}]\nenvironment: {image: %s}",
                    write_exr("sky.exr", (struct exr_image){SKY_WIDTH, SKY_HEIGHT, 3, &pixels->x}));
    const struct exported *exported = EXPORT(baked, "out", "--target", "three", "--exposure", "1");
    for (size_t i = 0; i < COUNT_OF(renderers); i++) {
        struct exr_image got = picture_by(renderers[i], exported, ", \"ownCamera\": true"),
                         wanted = our_picture(baked, exported);
        leave_out(wanted, got, ball, 10);
        leave_out(wanted, got, matte, 10);
        check_alike(renderers[i], got, wanted, 0.03f);
        CHECK_COLOUR(seen_at(got, ball), plus(splat(1.5f), normalised(minus(EYE, ball))), 0.05, 0);
        CHECK_COLOUR(seen_at(got, matte),
                     scaled(plus_scaled(splat(1.5f), normalised(minus(EYE, matte)), 2.0f / 3), 0.6f), 0.03, 0);
    }
}

/* A card of small charts is lit evenly, and lies on the page among black ones. A lookup off a chart would show. */
TEST(slow_engines, three_keeps_to_the_charts_under_multisampling)
{
    struct sketch sketch = sketch_create();
    int white = add_paint(&sketch, (struct sketch_material){.albedo = splat(0.5f)}, 0);
    for (int i = 0; i < 144; i++) {
        vec3 corner = {(float)(i % 12) * 0.25f - 1.5f, 0, floorf((float)i / 12) * 0.25f - 1.5f}, x = {0.25f, 0, 0},
             z = {0, 0, 0.25f};
        sketch_add(&sketch, "Top", shape_quad(corner, z, x), white);
        sketch_add(&sketch, "Underside", shape_quad(plus(corner, DOWN), x, z), white);
    }
    const struct baked *baked = bake_sketch(
        &sketch, "cpu", "samples: 1\ntexels_per_unit: 128\nlights: [{type: sun, direction: [0, -1, 0], intensity: 1}]");
    const struct exported *exported = EXPORT(baked, "out", "--target", "three", "--exposure", "1");
    for (size_t i = 0; i < COUNT_OF(renderers); i++) {
        struct exr_image got = browser_shot(
            "three", exported,
            shot(1, test_text(", \"multisampled\": true, \"materials\": 1, \"renderer\": \"%s\"", renderers[i])));
        float least = INFINITY;
        for (int x = -130; x < 130; x++)
            for (int z = -130; z < 130; z++)
                least = lesser(least, seen_at(got, (vec3){0.01f * x, 0, 0.01f * z}).x);
        CHECK_NEAR(least, 0.5 / PI, 0.01);
    }
}

/* The test's browser has BC6H and no ASTC of high dynamic range. Files that it must not need are removed. */
TEST(slow_engines, three_loads_pages_in_blocks_or_their_fallback)
{
    const struct baked *baked = bake_yard_with(0, "padding: 4");
    for (size_t i = 0; i < COUNT_OF(renderers); i++) {
        const struct exported *exported =
            EXPORT(baked, renderers[i], "--target", "three", "--encoding", i ? "bc6h" : "astc");
        for (size_t page = 0; page < baked->bake.lightmaps.page_count; page++) {
            CHECK(remove(test_text("%s/fallback_%04zu.exr", exported->folder, page)) == 0);
            CHECK(remove(test_text("%s/%s_%04zu.ktx2", exported->folder, i ? "fallback" : "lightmap", page)) == 0);
        }
        check_alike(renderers[i], picture_by(renderers[i], exported, ""), our_picture(baked, exported), 0.03f);
    }
    const struct exported *exported = EXPORT(baked, "half", "--target", "three", "--encoding", "bc6h");
    check_alike("with neither", picture_by("webgl", exported, ", \"uncompressed\": true"), our_picture(baked, exported),
                0.03f);
}

TEST(slow_engines, three_filters_bicubically_if_the_padding_allows)
{
    const struct baked *baked = bake_coarse_floor(4);
    const struct exported *exported = EXPORT(baked, "out", "--target", "three");
    for (size_t i = 0; i < COUNT_OF(renderers); i++)
        check_filter(picture_by(renderers[i], exported, ""), baked, exported);
}
