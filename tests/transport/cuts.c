/* A closed room, ringed by strong lamps that the light tree takes for its main light. */
#include "kernels/world.h"
#include "tests/archive/tamper.h"
#include "tests/transport/known.h"

enum lit_by { GLOWING_WALLS, ONE_LAMP };

static const char *ringed_room_job(enum lit_by lit_by, const char *keys)
{
    struct sketch sketch = sketch_create();
    add_made_of(&sketch, shape_room(4),
                (struct sketch_material){.albedo = splat(0.5f), .emission = splat(lit_by == GLOWING_WALLS)});
    if (lit_by == ONE_LAMP)
        sketch_light(&sketch, (struct sketch_light){"point", 10, .position = {0.3f, 2, 0.2f}});
    for (int i = 0; i < 6; i++)
        sketch_light(&sketch, (struct sketch_light){"point", 1000, .position = {5 * cosf(i), 2, 5 * sinf(i)}});
    char *all = test_keep(text_format("texels_per_unit: 12\n%s", keys), free);
    return test_job(test_scene(&sketch, "room.glb"), all);
}

/* It has a guide, and one sample a texel, which the first whole pass replaces. */
static const char *begun_archive(const char *job, const char *name)
{
    const char *archive = test_path(name);
    CHECK_STATUS(BAKE(job, archive, "--set", "samples=1"), 0);
    return archive;
}

static const struct baked *resumed(const char *job, const char *archive, const char *device)
{
    const struct command *bake = RUN(LIGHTFARM, "bake", job, "-o", archive, "--device", device);
    CHECK_STATUS(bake, 0);
    CHECK_SAYS(bake, "resuming");
    return baked_open(archive);
}

/* The result is like that of an archive from before there were cuts. */
static const struct baked *baked_without_cuts(const char *job, const char *device)
{
    const char *archive = begun_archive(job, "uncut.h5");
    hid_t file = tamper_open(archive);
    CHECK(H5Ldelete(file, "/pilot/cuts", H5P_DEFAULT) >= 0);
    H5Fclose(file);
    return resumed(job, archive, device);
}

TEST_ON_DEVICES(cuts, a_glowing_room_has_its_known_light)
{
    const struct baked *baked = bake_job(ringed_room_job(GLOWING_WALLS, "samples: 32"), device);
    CHECK_COLOUR(baked_everywhere(baked).mean, splat(2 * PI), 0.01, 0);
}

TEST_ON_DEVICES(cuts, hidden_lamps_make_less_noise_and_the_mean_is_kept)
{
    const char *job = ringed_room_job(ONE_LAMP, "samples: 256\nbounces: 3");
    const struct baked *plain = baked_without_cuts(job, device), *cut = bake_job(job, device);
    check_same_mean(cut, plain, 0.015);
    double ratio = raw_mean(cut, TERM_BOUNCED).variance / raw_mean(plain, TERM_BOUNCED).variance;
    CHECK_THAT(ratio < 0.25, "%g times the variance", ratio);
}

TEST_ON_DEVICES(cuts, a_resumed_bake_picks_as_before)
{
    const char *job = ringed_room_job(GLOWING_WALLS, "samples: 16\nbounces: 3");
    CHECK_SAME_DIGEST(resumed(job, begun_archive(job, "begun.h5"), device)->info, bake_job(job, device)->info);
}

/* A copy, with one number of the first cut that has four nodes or more changed. */
static const char *tampered(struct bytes sound, const char *array, size_t place, double value)
{
    const char *path = copy_of(sound, "tampered.h5");
    hid_t file = tamper_open(path);
    size_t count, start = 0;
    const double *nodes = tamper_read(file, "/pilot/cuts/nodes", &count);
    while (start < count && !nodes[start + 3])
        start += CUT_SIZE;
    REQUIRE(start < count);
    double *values = tamper_read(file, array, &count);
    values[start + place] = value;
    tamper_write(file, array, values);
    H5Fclose(file);
    return path;
}

TEST(cuts, those_of_another_tree_are_not_used)
{
    const char *job = ringed_room_job(GLOWING_WALLS, "samples: 16\nbounces: 3");
    json_t *plain = baked_without_cuts(job, "cpu")->info;
    struct bytes sound = test_read(begun_archive(job, "begun.h5"));
    static const double strangers[] = {LIGHT_ROOT, 4e9};
    for (size_t i = 0; i < COUNT_OF(strangers); i++)
        CHECK_SAME_DIGEST(resumed(job, tampered(sound, "/pilot/cuts/nodes", 0, strangers[i]), "cpu")->info, plain);
}

TEST(cuts, damaged_ones_are_refused)
{
    static const struct {
        const char *array;
        size_t place;
        double value;
    } faults[] = {{"ends", 0, 0}, {"ends", 0, 1e-30},        {"ends", 1, NAN}, {"ends", 1, 1},
                  {"ends", 1, 7}, {"ends", CUT_SIZE - 1, 2}, {"nodes", 1, 0}};
    const char *job = ringed_room_job(GLOWING_WALLS, "samples: 16\nbounces: 3");
    struct bytes sound = test_read(begun_archive(job, "begun.h5"));
    for (size_t i = 0; i < COUNT_OF(faults); i++) {
        const char *array = test_text("/pilot/cuts/%s", faults[i].array);
        const struct command *bake = BAKE(job, tampered(sound, array, faults[i].place, faults[i].value));
        CHECK_STATUS(bake, 2);
        CHECK_SAYS(bake, "damaged: /pilot/cuts");
    }
}
