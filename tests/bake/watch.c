/* Tests `bake --watch`. */
#include <stdio.h>

#include "common/clock.h"
#include "common/exr.h"
#include "common/file.h"
#include "coordinator/import/gltf/rgba_image.h"
#include "tests/archive/tamper.h"

static const char *job, *archive;

static void edit(const char *keys)
{
    REQUIRE(rename(small_job(keys), job) == 0);
}

static struct command *start_watching(const char *keys)
{
    job = test_path("watched.yaml"), archive = test_path("a.h5");
    edit(keys);
    return START(LIGHTFARM, BAKE_WORDS(job, archive, "--watch", "--threads", "1"));
}

/* Each edit reuses a different part of the bake before it. */
TEST(watch, every_edit_gives_the_bits_of_a_fresh_bake)
{
    static const char *const edits[] = {
        "samples: 16",
        "samples: 40",
        "samples: 16\nenvironment: {color: [1, 2, 3]}",
        "samples: 16\nmaterials: [{match: Grey, albedo: [0.9, 0.2, 0.1]}]",
        "samples: 16\nmaterials: [{match: Grey, transmission: 0.5}]",
        "samples: 16\nprobes: {spacing: 0.4}\nlayers: [occlusion]",
        "samples: 16\nobjects: [{match: Crate, cast: false}]",
        "samples: 16\nobjects: [{match: Crate, lod_of: Floor}]",
        "samples: 16\nobjects: [{match: Crate, bake: false}]",
    };
    struct command *bake = start_watching(edits[0]);
    for (unsigned i = 0; i < COUNT_OF(edits); i++) {
        if (i)
            edit(edits[i]);
        await_rests(bake, i + 1);
        CHECK_SAME_DIGEST(info_of(archive), undisturbed_info(small_job(edits[i])));
    }
    small_scene("yard.glb", 30);
    await_rests(bake, COUNT_OF(edits) + 1);
    CHECK_SAME_DIGEST(info_of(archive), undisturbed_info(job));
    command_signal(bake, SIGINT);
    CHECK_STATUS(command_wait(bake), 0);
    CHECK(!test_exists(test_path("a.previous.2.h5")) && !litter_is_left());
}

static void save(const char *name, struct bytes file)
{
    struct error error;
    REQUIRE(file_write(test_path(name), file.data, file.size, &error));
    free(file.data);
}

static void save_sky(float nits)
{
    struct bytes file;
    struct error error;
    REQUIRE(exr_write(&(struct exr_image){2, 1, 3, (float[]){nits, nits, nits, 1, 0, 0}}, false, &file, &error));
    save("sky.exr", file);
}

/* A room with enough texels for a pilot, whose textured walls have holes. */
static void save_hut(uint32_t colour)
{
    struct sketch sketch = sketch_create();
    struct sketch_material walls = {"Walls", splat(0.8f), .alpha_mode = "MASK", .alpha = 1,
                                    .texture = {2, 1, (uint32_t[]){colour, 0}}};
    struct sketch_material rug = {"Rug", splat(1), .texture = {1, 1, (uint32_t[]){0xff4080c0}}};
    sketch_add(&sketch, "Hut", shape_room(4), sketch_material(&sketch, walls));
    sketch_add(&sketch, "Rug", shape_floor(2, 0.1f), sketch_material(&sketch, rug));
    test_scene(&sketch, "hut.glb");
}

static const char *hut_job(const char *keys)
{
    return test_job("hut.glb", test_text("samples: 2\ntexels_per_unit: 10\nenvironment: {image: sky.exr}\n%s", keys));
}

static void check_is_as_fresh(struct command *bake, unsigned rests)
{
    await_rests(bake, rests);
    const char *fresh = test_path(test_text("fresh%u.h5", rests));
    CHECK_STATUS(BAKE(job, fresh), 0);
    CHECK_SAME_DIGEST(info_of(archive), info_of(fresh));
}

#define SPOT "lights: [{type: spot, intensity: 9, position: [0, 3, 0], direction: [0, -1, 0]"

TEST(watch, kept_images_and_pilot_paths_change_no_bit)
{
    static const char *const edits[] = {
        SPOT "}]",
        SPOT ", cookie: gobo.png}]",
        SPOT "}]\nmaterials: [{match: Rug, emission: [1, 0, 0]}]",
        SPOT "}]\nmaterials: [{match: Walls, albedo: [0.9, 0.1, 0.1]}]",
        SPOT "}]\nmaterials: [{match: Walls, albedo: [0.1, 0.9, 0.1]}]",
        SPOT "}]\nmaterials: [{match: Walls, albedo: [0.1, 0.9, 0.1], alpha: 0.2}]",
        "",
    };
    save_hut(0xffffffff);
    save_sky(5);
    save("gobo.png", rgba_image_to_png(&(struct rgba_image){1, 1, (uint32_t[]){0xff00ff00}}));
    job = test_path("watched.yaml"), archive = test_path("a.h5");
    REQUIRE(rename(hut_job(""), job) == 0);
    struct command *bake = START(LIGHTFARM, BAKE_WORDS(job, archive, "--watch"));
    unsigned rests = 1;
    await_rests(bake, rests);
    for (unsigned i = 0; i < COUNT_OF(edits); i++) {
        REQUIRE(rename(hut_job(edits[i]), job) == 0);
        check_is_as_fresh(bake, ++rests);
    }
    save_sky(50);
    check_is_as_fresh(bake, ++rests);
    save_hut(0xff0000ff);
    check_is_as_fresh(bake, ++rests);
}

TEST(watch, the_archive_from_before_and_the_last_finished_bake_are_kept)
{
    CHECK_STATUS(BAKE(small_job("samples: 16"), test_path("a.h5")), 0);
    json_t *before = info_of(test_path("a.h5"));
    struct command *bake = start_watching("samples: 16");
    for (unsigned seed = 2; seed <= 3; seed++) {
        await_rests(bake, seed - 1);
        edit(test_text("samples: 16\nseed: %u", seed));
    }
    await_rests(bake, 3);
    json_t *last = info_of(archive);
    edit(ENDLESS "seed: 4");
    command_await_text(bake, "16,777,216 samples");
    command_signal(bake, SIGINT);
    CHECK_STATUS(command_wait(bake), STOPPED);
    CHECK_SAME_DIGEST(info_of(test_path("a.previous.h5")), before);
    CHECK_SAME_DIGEST(info_of(test_path("a.previous.2.h5")), last);
    CHECK(!test_exists(test_path("a.previous.3.h5")));
}

/* A closed room with nothing in it, which looks inside out, and shelves whose lightmap UVs overlap. */
static void save_closet(const char *closet_name, const char *shelves_name)
{
    struct sketch sketch = sketch_create();
    struct shape shelves = shape_joined(shape_floor(4, -1), shape_floor(4, -2));
    sketch_add(&sketch, shelves_name, shape_with(shelves, SHAPE_UVS | SHAPE_LIGHTMAP_UVS), NO_MATERIAL);
    sketch_add(&sketch, closet_name, shape_room(1), NO_MATERIAL);
    test_scene(&sketch, "yard.glb");
}

#define LAMP_IN_CLOSET "samples: 1\nlights: [{type: point, intensity: 1, position: [0, 0.5, 0]}]\n"

TEST(watch, warnings_of_a_kept_layout_follow_the_edits)
{
    const char *with_probe = LAMP_IN_CLOSET "probes: {positions: [[0, 2, 0]]}";
    const char *const edits[] = {"samples: 1", LAMP_IN_CLOSET, "samples: 1\nseed: 2", with_probe, "samples: 1"};
    save_closet("Closet", "Shelves");
    struct command *bake = start_watching(edits[0]);
    for (unsigned i = 0; i < COUNT_OF(edits); i++) {
        if (i)
            edit(edits[i]);
        await_rests(bake, i + 1);
        CHECK(info_warns(info_of(archive), "'Closet' is probably inside out") == (i % 2 == 0));
        CHECK(info_warns(info_of(archive), "'Shelves'"));
    }
    save_closet("Locker", "Racks");
    await_rests(bake, COUNT_OF(edits) + 1);
    json_t *info = info_of(archive);
    CHECK(info_warns(info, "'Locker'") && info_warns(info, "'Racks'"));
    CHECK(!info_warns(info, "Closet") && !info_warns(info, "Shelves"));
}

/* The archive imitates one from a release whose survey gave other results. */
TEST(watch, an_archives_survey_serves_its_own_bake_alone)
{
    CHECK_STATUS(BAKE(small_job("samples: 16"), test_path("a.h5")), 0);
    hid_t file = tamper_open(test_path("a.h5"));
    size_t count;
    double *sites = tamper_read(file, "/texels/sites", &count);
    for (size_t i = 0; i < count; i++)
        sites[i] = 1;
    tamper_write(file, "/texels/sites", sites);
    H5Fclose(file);

    struct command *bake = start_watching("samples: 16");
    await_rests(bake, 1);
    edit("samples: 32");
    await_rests(bake, 2);
    CHECK(latest_paths(info_of(archive)) == 16 * info_number(info_of(archive), "texels"));
    edit("samples: 16\nseed: 2");
    check_is_as_fresh(bake, 3);
}

TEST(watch, an_edit_that_is_undone_resumes_the_archive)
{
    struct command *bake = start_watching("samples: 16");
    await_rests(bake, 1);
    json_t *before = info_of(archive);
    edit(ENDLESS "padding: 3");
    command_await_text(bake, "baking again");
    edit("samples: 16");
    await_rests(bake, 2);
    CHECK_SAME_DIGEST(info_of(archive), before);
    CHECK(latest_paths(info_of(archive)) == 0);
}

TEST(watch, a_faulty_edit_leaves_the_bake_running)
{
    struct command *bake = start_watching(ENDLESS);
    command_await_text(bake, "tracing");
    edit("bouces: 3");
    command_await_text(bake, "bouces");
    test_write("yard.glb", "glTF");
    edit(ENDLESS);
    command_await_text(bake, "yard.glb");
    command_signal(bake, SIGTERM);
    CHECK_STATUS(command_wait(bake), STOPPED);
    CHECK(info_number(info_of(archive), "triangles") == 26);
}

TEST(watch, a_file_that_was_missing_is_awaited)
{
    struct command *bake = start_watching("samples: 4");
    await_rests(bake, 1);
    REQUIRE(rename(test_job("later.glb", "samples: 4"), job) == 0);
    command_await_text(bake, "later.glb");
    small_scene("later.glb", 5);
    await_rests(bake, 2);
    CHECK_SAME_DIGEST(info_of(archive), undisturbed_info(job));

    test_write("slab.obj", "mtllib slab.mtl\nusemtl Slab\nv 0 0 0\nv 0 0 1\nv 1 0 0\nf 1 2 3\n");
    REQUIRE(rename(test_job("slab.obj", "samples: 4"), job) == 0);
    command_await_text(bake, "slab.mtl");
    test_write("slab.mtl", "newmtl Slab\nKd 0.5 0.5 0.5\n");
    await_rests(bake, 3);

    test_write("split.gltf",
               "{\"asset\": {\"version\": \"2.0\"}, \"buffers\": [{\"uri\": \"split.bin\", \"byteLength\": 4}],"
               " \"bufferViews\": [{\"buffer\": 0, \"byteLength\": 4}]}");
    REQUIRE(rename(test_job("split.gltf", "samples: 4"), job) == 0);
    command_await_text(bake, "split.bin");
    test_write("split.bin", "four");
    command_await_text(bake, "no triangles");
}
