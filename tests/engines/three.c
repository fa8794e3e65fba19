/* three.js draws real exports in headless Chromium. */
#include "tests/engines/pictures.h"

#define PROP ((vec3){0, 1.2f, 1.5f})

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
