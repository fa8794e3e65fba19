/* Real clients read real exports. The script `run` beside this file installs them and asks for this suite. */
#include <stdio.h>

#include "tests/export/exported.h"

enum { WIDTH = 192, HEIGHT = 128, BLOCK = 16, FINE = 8 /* pixels of a browser's, across each of ours */ };

#define SHOT_FLAGS "--camera", "2.5,3.5,5:0,0.3,0:40", "--size", "192x128"
#define PROP ((vec3){0, 1.2f, 1.5f})

static const char *shot(int fineness, const char *more)
{
    return test_text(
        "{\"position\": [2.5, 3.5, 5], \"target\": [0, 0.3, 0], \"fov\": 40, \"width\": %d, \"height\": %d%s}",
        WIDTH * fineness, HEIGHT * fineness, more);
}

static int add_paint(struct sketch *sketch, struct sketch_material material, float gloss)
{
    int index = sketch_material(sketch, material);
    sketch_extend(sketch, sketch_item(sketch, "materials", index), "KHR_materials_specular",
                  json_pack("{sf}", "specularFactor", gloss));
    return index;
}

/* No mirror or turn maps it onto itself. It has several pages, none of them a power of two, and a mesh across them. */
static const struct baked *bake_yard_with(float gloss, const char *keys)
{
    struct sketch sketch = sketch_create();
    const uint32_t checks[] = {0xffe0e0e0, 0xff80c0e0, 0xffe0a080, 0xffc0c0c0};
    int tiles =
        add_paint(&sketch, (struct sketch_material){.albedo = splat(0.9f), .texture = {2, 2, checks, false}}, gloss);
    int red = add_paint(&sketch, (struct sketch_material){.albedo = {0.7f, 0.2f, 0.15f}}, gloss);
    int glow = add_paint(
        &sketch, (struct sketch_material){"glow", .albedo = splat(0.3f), .emission = {1000, 4000, 1000}}, gloss);
    sketch_add(&sketch, "floor", shape_floor(7, 0), tiles);
    int crate = sketch_mesh(&sketch, shape_box((vec3){-0.4f, 0, -0.3f}, (vec3){0.4f, 0.7f, 0.3f}), red);
    sketch_primitive(&sketch, crate, shape_box((vec3){0, 0.7f, -0.2f}, (vec3){0.3f, 1, 0.1f}), glow);
    int first = sketch_node(&sketch, crate, (struct sketch_node){"crate", .translation = {-1.5, 0, 0.5}});
    sketch_adopt(&sketch, first,
                 sketch_node(&sketch, crate,
                             (struct sketch_node){"crate", {1.3, 0, -1.8}, rotation_about(UP, 0.6f), {-1, 1.5f, 1}}));
    sketch_node(&sketch, crate, (struct sketch_node){NULL, {1.6, 0, 0.4}, rotation_about(UP, 2), splat(1)});
    int cloth = add_paint(&sketch, (struct sketch_material){.albedo = {0.3f, 0.6f, 0.3f}, .double_sided = true}, gloss);
    struct shape screens = shape_joined(shape_quad((vec3){-0.6f, 0, -0.5f}, (vec3){0, 0, 1}, UP),
                                        shape_quad((vec3){0.5f, 0, -2}, UP, (vec3){0, 0, 1}));
    sketch_add(&sketch, "screens", screens, cloth); /* One shows its back to the camera, and one its front. */
    sketch_light(&sketch,
                 (struct sketch_light){"directional", 20000, .direction = {0.7f, -0.8f, -0.2f}, .name = "sun"});
    sketch_light(&sketch,
                 (struct sketch_light){"point", 9000, {1, 1.2f, 1.8f}, .colour = {0.3f, 0.5f, 1}, .name = "lamp"});
    const struct baked *baked = bake_sketch(
        &sketch, "cpu",
        "lightmap_size: 60\ntexels_per_unit: 10\nsamples: 64\nprobes: {positions: [[0, 1.2, 1.5], [-3, 0.4, -3]]}\n%s",
        keys);
    CHECK(baked->bake.lightmaps.page_count > 1);
    return baked;
}

static const struct baked *bake_yard(float gloss)
{
    return bake_yard_with(gloss, "");
}

static vec3 block_mean(struct exr_image image, uint32_t left, uint32_t top, uint32_t side)
{
    uint32_t fineness = image.width / WIDTH, count = side * fineness;
    vec3 sum = {0};
    for (uint32_t i = 0; i < count * count; i++)
        sum = plus(sum, image_pixel(image, left * fineness + i % count, top * fineness + i / count));
    return scaled(sum, 1.0f / (count * count));
}

/* Each channel of each block, as a share of its own value or, in the dark, of a tenth of the picture's mean. */
static void check_alike(const char *what, struct exr_image got, struct exr_image wanted, float tolerance)
{
    float worst = 0, dark = brightness(block_mean(wanted, (WIDTH - HEIGHT) / 2, 0, HEIGHT)) / 10;
    for (uint32_t top = 0; top < HEIGHT; top += BLOCK)
        for (uint32_t left = 0; left < WIDTH; left += BLOCK) {
            vec3 a = block_mean(got, left, top, BLOCK), b = block_mean(wanted, left, top, BLOCK);
            for (uint32_t c = 0; c < 3; c++) {
                float miss = fabsf(component(a, c) - component(b, c)) / greater(component(b, c), dark);
                worst = isnan(miss) ? INFINITY : greater(miss, worst);
            }
        }
    printf("\n    %s: the worst block differs by %.2f%% ", what, 100 * worst);
    CHECK_THAT(worst < tolerance, "%s differs by %.1f%%", what, 100 * worst);
}

static struct exr_image browser_picture(const char *engine, const struct exported *exported, const char *more)
{
    const char *path = test_path("browser.floats");
    REQUIRE(CHECK_STATUS(RUN("node", "tests/engines/draw.js", engine, exported->folder, shot(FINE, more), path), 0));
    struct bytes file = test_read(path);
    const size_t width = WIDTH * FINE, height = HEIGHT * FINE;
    REQUIRE(file.size == width * height * sizeof(vec4));
    vec3 *pixels = test_keep(allocate(width * height, sizeof *pixels), free);
    for (size_t i = 0; i < width * height; i++)
        pixels[i] = xyz(((vec4 *)file.data)[(height - 1 - i / width) * width + i % width]);
    return (struct exr_image){width, height, 3, &pixels->x};
}

static struct exr_image our_picture(const struct baked *baked, const struct exported *exported)
{
    return RENDER(baked, SHOT_FLAGS, "--exposure", test_text("%.9g", NUMBER_AT(exported->manifest, "exposure")));
}

static void check_lit_once(const char *engine)
{
    const struct baked *baked = bake_yard(0);
    const struct exported *exported = EXPORT(baked, "kept", "--target", engine, "--keep-lights");
    CHECK(json_array_size(json_at(exported->manifest, "lights")) == 2);
    check_alike("with lamps and an environment", browser_picture(engine, exported, ", \"environment\": 1"),
                our_picture(baked, exported), 0.03f);

    /* A second diffuse light would add about half the environment's radiance. */
    exported = EXPORT(bake_yard(1), "glossy", "--target", engine);
    vec3 without = block_mean(browser_picture(engine, exported, ""), 64, 48, 64);
    vec3 with = block_mean(browser_picture(engine, exported, ", \"environment\": 1"), 64, 48, 64);
    CHECK_COLOUR(minus(with, without), splat(0.05f), 0, 0.04);
}

TEST(slow_engines, three_draws_every_encoding_as_render_does)
{
    const struct baked *baked = bake_yard(0);
    const char *const encodings[] = {"half", "exr", "hdr", "ktx2"};
    for (size_t i = 0; i < COUNT_OF(encodings); i++) {
        const struct exported *exported = EXPORT(baked, encodings[i], "--target", "three", "--encoding", encodings[i]);
        check_alike(encodings[i], browser_picture("three", exported, ""), our_picture(baked, exported), 0.03f);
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
    check_alike("meshopt", browser_picture("three", exported, ""), our_picture(baked, exported), 0.03f);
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
    struct view view = {{2.5f, 3.5f, 5}, {0, 0.3f, 0}, 40 * PI / 180, 1.5f};
    struct frame frame = view_frame(view);
    vec3 back = normalised(minus(view.position, PROP));
    float middle = picture.height / 2.0f, pixels = middle / tanf(view.fov / 2) / dot3(back, frame.z);
    vec3 seen = image_pixel(picture, middle * view.aspect - pixels * dot3(back, frame.x),
                            middle + pixels * dot3(back, frame.y));
    CHECK_COLOUR(seen, scaled(baked_probe_irradiance(baked, 0, back), exposure / PI), 0.03, 0);
}

TEST(slow_engines, three_lights_a_moving_prop_by_the_probes)
{
    const struct baked *baked = bake_yard(0);
    const struct exported *exported = EXPORT(baked, "out", "--target", "three");
    check_prop(browser_picture("three", exported, MOVE_PROP), baked, NUMBER_AT(exported->manifest, "exposure"));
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
                                            "texels_per_unit: 8\nsamples: 64\nprobes: auto\nobjects: [{match: Rod, "
                                            "lightmap: false}, {match: Ball, lightmap: false}]\n"
                                            "lights: [{type: point, position: [1.6, 1, 0], intensity: 9, group: "
                                            "lamp}]\nscenarios: {white: {}, red: {lamp: [1, 0.3, 0.1]}}");
    const struct exported *exported = EXPORT(baked, "out", "--target", "three", "--groups");
    check_alike("as it loads", browser_picture("three", exported, ""), our_picture(baked, exported), 0.03f);
    const char *exposure = test_text("%.9g", NUMBER_AT(exported->manifest, "exposure"));
    check_alike("tinted", browser_picture("three", exported, ", \"mix\": {\"lamp\": [1, 0.3, 0.1]}"),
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
    check_alike("with the lamp out", browser_picture("three", exported, ", \"mix\": {\"lamp\": 0}"),
                scenario_picture(baked, "out", exposure), 0.03f);
    check_alike("night", browser_picture("three", exported, ", \"fade\": [\"day\", \"night\", 1]"), night, 0.03f);
    for (size_t i = 0; i < (size_t)3 * WIDTH * HEIGHT; i++)
        day.values[i] += 0.75f * (night.values[i] - day.values[i]);
    check_alike("dusk", browser_picture("three", exported, ", \"fade\": [\"day\", \"night\", 0.75]"), day, 0.03f);

    /* A lone lamp's probes ring, so the prop is compared with an export that has had the same deringing. */
    const struct exported *plain = EXPORT(baked, "night", "--target", "three", "--scenario", "night");
    check_alike("a prop at night", browser_picture("three", exported, MOVE_PROP ", \"fade\": [\"day\", \"night\", 1]"),
                browser_picture("three", plain, MOVE_PROP), 0.02f);
}

TEST(slow_engines, babylon_draws_as_render_does)
{
    const struct baked *baked = bake_yard(0);
    const struct exported *exported = EXPORT(baked, "out", "--target", "babylon");
    check_alike("ktx2", browser_picture("babylon", exported, ""), our_picture(baked, exported), 0.03f);
}

TEST(slow_engines, babylon_lights_nothing_twice)
{
    check_lit_once("babylon");
}

#define BLENDER(...) \
    REQUIRE(         \
        CHECK_STATUS(RUN("blender", "--background", "--factory-startup", "--python-exit-code", "1", __VA_ARGS__), 0))

TEST(slow_engines, blender_draws_as_render_does)
{
    const struct baked *baked = bake_yard(0);
    const struct exported *exported = EXPORT(baked, "out", "--target", "blender", "--keep-lights");
    BLENDER("--python", "tests/engines/studio.py", "--", "export", exported->folder, shot(FINE / 2, ""));
    check_alike("exr", read_image(test_path("out/cycles.exr")), our_picture(baked, exported), 0.03f);
}

TEST(slow_engines, a_job_from_blender_bakes_as_cycles_renders)
{
    BLENDER("--python", "tests/engines/studio.py", "--", "scene", test_path("."), shot(1, ""));
    BLENDER(test_path("scene.blend"), "--python", "jobs/blender_job.py", "--", test_path("job"));
    const char *archive = test_path("job.h5");
    REQUIRE(CHECK_STATUS(RUN(LIGHTFARM, "bake", test_path("job/job.yaml"), "-o", archive, "--device", "cpu", "--set",
                             "texels_per_unit=48", "--set", "samples=256"),
                         0));
    struct exr_image ours = RENDER(baked_open(archive), "--size", "192x128", "--exposure", test_text("%g", 1.0 / 683));
    check_alike("the bake", ours, read_image(test_path("cycles.exr")), 0.03f);
}

TEST(slow_engines, the_validator_finds_no_error)
{
    struct sketch sketch = sketch_of_everything();
    const char *scene = test_scene(&sketch, "input.glb");
    const struct baked *baked = bake_job(
        test_job(
            scene,
            "uvs: generate\nlightmap_size: 32\nsamples: 1\n"
            "lights: [{type: disc, radius: 1, intensity: 1, position: [0, 2, 0], direction: [0, 0, 1], mixed: true}]"),
        "cpu");
    const char *const targets[] = {"plain", "three", "babylon", "bevy", "godot", "unity", "blender"};
    const char *words[16] = {"node", "tests/engines/validate.js", scene, test_path("one.glb")};
    CHECK_STATUS(RUN(LIGHTFARM, "export", baked->archive, "-o", words[3]), 0);
    for (size_t i = 0; i < COUNT_OF(targets); i++)
        words[4 + i] = test_text(
            "%s/scene.glb", EXPORT(baked, targets[i], "--target", targets[i], i % 2 ? "--keep-lights" : NULL)->folder);
    CHECK_STATUS(command_wait(command_start(words)), 0);
}
