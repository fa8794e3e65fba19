/* Real clients read real exports. The script `run` beside this file installs them and asks for this suite. */
#include "tests/engines/pictures.h"

#define BLENDER(...) \
    REQUIRE(         \
        CHECK_STATUS(RUN("blender", "--background", "--factory-startup", "--python-exit-code", "1", __VA_ARGS__), 0))

TEST(slow_engines, blender_draws_as_render_does)
{
    const struct baked *baked = bake_yard(0);
    const struct exported *exported = EXPORT(baked, "out", "--target", "blender", "--keep-lights");
    BLENDER("--python", "tests/engines/studio.py", "--", exported->folder, shot(FINE / 2, ""));
    check_alike("exr", read_image(test_path("out/cycles.exr")), our_picture(baked, exported), 0.03f);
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
