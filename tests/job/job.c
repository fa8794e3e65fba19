#include <string.h>

#include "tests/import/imported.h"

struct loaded {
    struct job job;
    struct error error;
};

static void release(void *loaded)
{
    job_free(&((struct loaded *)loaded)->job);
    free(loaded);
}

static const struct loaded *load_path(const char *path, const char *const *overrides)
{
    struct loaded *loaded = test_keep(allocate(1, sizeof *loaded), release);
    size_t count = 0;
    while (overrides && overrides[count])
        count++;
    job_load(path, overrides, count, &loaded->job, &loaded->error);
    return loaded;
}

static const struct loaded *load(const char *text, const char *const *overrides)
{
    return load_path(test_write("job.yaml", text), overrides);
}

static const struct job *accepted(const struct loaded *loaded)
{
    if (!CHECK_THAT(!loaded->error.fault, "%s", loaded->error.message))
        test_abandon();
    return &loaded->job;
}

TEST(job, a_bare_scene_has_the_defaults)
{
    const struct job *job = accepted(load_path("levels/Hall.GLB", NULL));
    CHECK(strcmp(job->scene_path, "levels/Hall.GLB") == 0);
    CHECK(job->texels_per_unit == 0 && job->max_pages == 1 && job->lightmap_size == 2048 && job->padding == 2);
    CHECK(job->samples == 1024 && job->target_error == 0.01f && job->denoise == DENOISE_AUTO && job->uvs == UVS_AUTO);
    CHECK(job->settings.bounces == 16 && job->settings.russian_roulette && job->settings.seed == 1);
    CHECK(!job->settings.semi_soft && job->settings.shadow_samples == 1 && !job->settings.layers);
}

TEST(job, values_reach_their_fields)
{
    const struct job *job = accepted(load("scene: art\\007.glb\ndenoise: off\nshadows: semi-soft\nsamples: 1e3\n"
                                          "occluder_cache: false\nlayers: [occlusion, directional]\n"
                                          "objects: [{match: 007, priority: -2}]\nlights:\n"
                                          "views: [{position: [0, 1, 2], target: [0, 0, 0], fov: 90, aspect: 4/3}]\n",
                                          NULL));
    CHECK(strcmp(job->scene_path, test_path("art/007.glb")) == 0);
    CHECK(strcmp(json_string_value(json_object_get(job->tree, "scene")), "art\\007.glb") == 0);
    CHECK(job->denoise == DENOISE_OFF && job->settings.semi_soft && job->samples == 1000);
    CHECK(job->settings.occluder_cache == CHOICE_OFF && job->settings.layers == (LAYER_OCCLUSION | LAYER_DIRECTIONAL));
    REQUIRE(job->object_count == 1 && job->view_count == 1 && job->light_count == 0);
    CHECK(strcmp(job->objects[0].match, "007") == 0 && job->objects[0].priority == -2);
    CHECK_NEAR(job->views[0].fov, M_PI / 2, 1e-6);
    CHECK_NEAR(job->views[0].aspect, 4.0 / 3, 1e-6);
}

TEST(job, any_editor_saves_the_same_job)
{
    const json_t *clean = accepted(load("scene: a.glb\nsamples: 16\n", NULL))->tree;
    CHECK(json_equal(clean, accepted(load("\xef\xbb\xbfscene: a.glb\r\nsamples: 16 # few\r\n", NULL))->tree));
    CHECK(json_equal(clean, accepted(load("{\n\t\"samples\":16.0,\n\t\"scene\":\"a.glb\"}", NULL))->tree));
    static const uint16_t wide[] = u"\ufeffscene: a.glb\r\nsamples: 16";
    CHECK(json_equal(clean, accepted(load_path(write_bytes("wide.yaml", wide, sizeof wide - 2), NULL))->tree));
}

TEST(job, faults_name_their_place_and_remedy)
{
    static const char *const cases[][2] = {
        {"# quality\nbouces: 3", "job.yaml:3: bouces: unknown key; did you mean 'bounces'?"},
        {"enviroment:\n  color: 1", "job.yaml:2: enviroment: unknown key; did you mean 'environment'?"},
        {"scenarios: {night: {sun: 0}}", "scenarios.night: no light, sky or material has `group: sun`"},
        {"scenarios: {night: {base: -1}}", "scenarios.night.base: must be a number from 0"},
        {"scenarios: {../up: {}}", "a name has 1 to 64 bytes and no slash"},
        {"environment: [{color: 1}, {group: a/b}]", "environment.1.group: a name has"},
        {"environment: {physical: {latitude: 3}}", "needs either the sun's `direction`, or all of"},
        {"environment: {physical: {date: 2027-02-30}}", "must be a year, a month and a day"},
        {"environment:\n  colour: 1", "job.yaml:3: environment.colour: unknown key; did you mean 'color'?"},
        {"probes: {everywhere: 1}", "may be positions or spacing"},
        {"samples: -4", "samples: must be a whole number from 1 to 16777216, not '-4'"},
        {"samples: 1.5", "not '1.5'"},
        {"samples: many", "not 'many'"},
        {"target_error: 0,01", "not '0,01'"},
        {"texels_per_unit: .nan", "not '.nan'"},
        {"samples:", "samples: has no value"},
        {"samples: 1\nsamples: 2", "job.yaml:3: 'samples' is given twice"},
        {"denoise: yes", "auto, filter or off"},
        {"environment:\n\tcolor: 1", "not tabs"},
        {"seed:\u00a07\nsamples: 1", "no-break space"},
        {"environment:\n\u00a0\u00a0color: 1", "has a no-break space"},
        {"denoise: off\u200b", "has a zero-width space"},
        {"objects:\n- {match: \u201cTree*\u201d, bake: false}", "has a curly quote"},
        {"environment: {rotation: \u221240}", "has a long dash"},
        {"objects: [{match: \"\\ud83c\\udf33\"}]", "the character itself"},
        {"environment: {image: \"C:\\Users\\sky.hdr\"}", "single quotes"},
        {"objects:\n- match: *_glass", "in quotes"},
        {"objects:\n- bake: false", "job.yaml:3: objects.0: needs `match`, `material` or `box`"},
        {"lights:\n  type: sun", "a dash before each item"},
        {"lights:\n- {type: sun, intensity: 1}", "a sun light needs its 'direction'"},
        {"lights:\n- {type: sun, intensity: 1, direction: [0, 0, 0]}", "lights.0.direction: has no length"},
        {"lights:\n- {type: point, intensity: 1, position: [0, 0, 0], angle: 3}", "a point light has no 'angle'"},
        {"lights:\n- {type: point, intensity: 1, position: [0 0 0]}", "a list of 3 numbers"},
        {"views: [{position: [1, 1, 1], target: [1, 1, 1]}]", "looks nowhere"},
        {"views: [- {fov: 1}]", "remove the dash"},
        {"views: [\n  {fov: 1}\n  - {fov: 2}\n]", "job.yaml:4: did not find expected ',' or ']'; remove the dash"},
        {"views:\n  - {fov: 1}\n  {\"fov\": 2}", "starts with a dash"},
        {"views:\n- {fov: 1}\n{\"fov\": 2}\nseed: 1", "starts with a dash"},
        {"views:\n  - {fov: 1}\n    {\"fov\": 2}", "starts with a dash"},
        {"---\nscene: b.glb", "job.yaml:2: a second document"},
        {"# caf\xe9\n", "job.yaml:2: "},
        {"a: [[[[[[[[[[[[[[[[[[[[1]]]]]]]]]]]]]]]]]]]]", "may nest"},
        {"a: &a [*a]", "no anchor"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        CHECK_REFUSED(load(test_text("scene: a.glb\n%s\n", cases[i][0]), NULL), cases[i][1]);
    CHECK_REFUSED(load("{\\rtf1\\ansi\n{\\fonttbl}\n\\f0 scene: a.glb}", NULL), "rich text");
    accepted(load("scene: '\u201cHall\u201d.glb'", NULL));
    CHECK_REFUSED(load("// by hand\n{\n\"scene\": \"a.glb\"}", NULL), "starts with #, not //");
    CHECK_REFUSED(load("", NULL), "lacks the key 'scene'");
    CHECK_REFUSED(load("scene:a.glb", NULL), "a space after the colon");
}

TEST(job, aliases_cannot_take_all_memory)
{
    const char *text = "a0: &a0 [x, x, x, x, x, x, x, x]\n";
    for (int i = 1; i < 12; i++) {
        const char *alias = test_text("*a%d", i - 1), *four = test_text("%s, %s, %s, %s", alias, alias, alias, alias);
        text = test_text("%sa%d: &a%d [%s, %s]\n", text, i, i, four, four);
    }
    CHECK_REFUSED(load(text, NULL), "aliases expand");
}

TEST(job, set_reaches_into_maps_and_lists)
{
    const char *text = "scene: a.glb\ntexels_per_unit: 4\nlights:\n"
                       "- &sun {type: sun, intensity: 1, direction: [0, -1, 0]}\n- *sun\n";
    const struct job *job =
        accepted(load(text, WORDS("environment.intensity=2", "lights.1.intensity=5", "lights[1].direction[0]=3",
                                  "lights.2={node: Lamp}", "texels_per_unit=null", "objects.0.match=A")));
    CHECK(job->environments->intensity == 2 && job->texels_per_unit == 0 && job->object_count == 1);
    REQUIRE(job->light_count == 3);
    CHECK(job->lights[0].intensity == 1 && job->lights[1].intensity == 5 && job->lights[1].direction[0] == 3);
    CHECK_REFUSED(load(text, WORDS("sampels=4")), "--set sampels: unknown key; did you mean 'samples'?");
    CHECK_REFUSED(load(text, WORDS("lights.7.intensity=4")), "no such place");
    CHECK_REFUSED(load(text, WORDS("lights.intensity=4")), "no such place");
    CHECK_REFUSED(load(text, WORDS("samples")), "KEY=VALUE");
}

TEST(job, a_scene_in_a_format_that_is_not_read_is_named_with_a_remedy)
{
    static const char *const cases[][3] = {
        {"hall.blend.gz", "is a Blender file", "as .glb"},   {"hall.usda", "is a USD scene", "as .glb"},
        {"hall.usdz", "is a USD scene", "as .glb"},          {"hall.usd", "is a USD scene", "as .glb"},
        {"hall.dae", "is a COLLADA scene", "assimp export"}, {"hall.glb.gz", "is a compressed file", "unpack it"}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const struct loaded *as_job = load_path(test_write(cases[i][0], "\x28\xb5\x2f\xfd\x01"), NULL);
        CHECK_REFUSED(as_job, cases[i][1]);
        CHECK_REFUSED(as_job, cases[i][2]);
        CHECK_REFUSED(try_file(cases[i][0], ""), cases[i][1]);
    }
    CHECK(accepted(load_path(test_write("hall.blend.yaml", "scene: hall.usd.glb"), NULL))->scene_path);
}
