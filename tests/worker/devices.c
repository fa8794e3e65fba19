/* Tests of finding a device, and of the cache of compiled kernels. */
#include <fcntl.h>
#include <glob.h>
#include <string.h>
#include <sys/stat.h>

#include "common/file.h"
#include "tests/worker/harness.h"

/* The list of drivers is read once in a process, so this takes the real program. */
static struct command *bake_without_drivers(const char *device, const char *archive)
{
    struct sketch sketch = sketch_create();
    sketch_add(&sketch, "floor", shape_floor(1, 0), NO_MATERIAL);
    const char *job = test_job(test_scene(&sketch, "floor.glb"), "samples: 16\nenvironment: {color: 1}");
    const char *drivers = test_path("no-drivers");
    REQUIRE(folder_make(drivers, &(struct error){0}));
    return RUN("env", "-u", "OCL_ICD_FILENAMES", test_text("OCL_ICD_VENDORS=%s", drivers), LIGHTFARM, "bake", job, "-o",
               archive, "--device", device);
}

TEST(worker, auto_falls_back_to_the_cpu_and_says_why)
{
    const char *archive = test_path("floor.h5");
    const struct command *command = bake_without_drivers("auto", archive);
    REQUIRE(CHECK_STATUS(command, 0));
    CHECK_SAYS(command, "no usable GPU");
    const struct baked *baked = baked_open(archive);
    CHECK(strcmp(
              json_string_value(json_object_get(json_array_get(json_object_get(baked->info, "workers"), 0), "backend")),
              "cpu")
          == 0);
    CHECK_NEAR(baked_grey(baked, splat(0), UP), PI, 1e-3);
}

TEST(worker, a_device_that_is_insisted_on_must_be_there)
{
    const char *archive = test_path("floor.h5");
    const char *cases[][2] = {{"gpu", "no usable GPU"}, {"opencl", "no usable OpenCL device"}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const struct command *command = bake_without_drivers(cases[i][0], archive);
        CHECK_STATUS(command, FAULT_SYSTEM);
        CHECK_SAYS(command, cases[i][1]);
        CHECK_SAYS(command, "lightfarm devices");
        CHECK(!test_exists(archive));
    }
}

static void restore_cache(void *folder)
{
    if (folder)
        setenv("XDG_CACHE_HOME", folder, 1);
    else
        unsetenv("XDG_CACHE_HOME");
    free(folder);
}

/* A driver that is open by now goes on using its own cache, so compiling again is quick. */
static void move_cache(const char *folder)
{
    const char *usual = getenv("XDG_CACHE_HOME");
    test_keep(usual ? text_format("%s", usual) : NULL, restore_cache);
    setenv("XDG_CACHE_HOME", folder, 1);
}

static const char *only_file(const char *pattern)
{
    glob_t found;
    REQUIRE(glob(pattern, 0, NULL, &found) == 0);
    CHECK(found.gl_pathc == 1);
    const char *path = test_text("%s", found.gl_pathv[0]);
    globfree(&found);
    return path;
}

static void check_new_worker(struct rig *rig, const struct lease *wanted)
{
    rig_close(rig);
    load_on(rig, "opencl");
    CHECK(same_answers(rig, ask_texels(rig, FIRST_PASS), wanted));
}

/* Kernels that are compiled are saved, which gives the file a new date. */
static bool new_worker_compiles(struct rig *rig, const struct lease *wanted, const char *path)
{
    struct stat status;
    REQUIRE(utimensat(AT_FDCWD, path, (struct timespec[2]){0}, 0) == 0);
    check_new_worker(rig, wanted);
    REQUIRE(stat(path, &status) == 0);
    return status.st_mtime != 0;
}

TEST(worker, cached_kernels_are_used_unless_damaged)
{
    struct rig *rig = rig_yard("");
    load_on(rig, "opencl");
    const struct lease *wanted = ask_texels(rig, FIRST_PASS);
    move_cache(test_path("cache"));
    check_new_worker(rig, wanted);
    const char *path = only_file(test_path("cache/lightfarm/*"));
    CHECK(!new_worker_compiles(rig, wanted, path));

    struct bytes file = test_read(path);
    file.data[file.size / 2] ^= 1;
    const size_t sizes[] = {file.size, file.size / 3, 0};
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        REQUIRE(file_write(path, file.data, sizes[i], &(struct error){0}));
        CHECK(new_worker_compiles(rig, wanted, path));
    }
    CHECK(!new_worker_compiles(rig, wanted, path));

    move_cache(test_write("no-folder", ""));
    check_new_worker(rig, wanted);
}

/* A small cap leaves room for fewer paths at once, which changes no light. */
TEST(worker, a_device_works_within_a_cap_on_its_memory_or_says_what_it_needs)
{
    struct sketch sketch = sketch_create();
    sketch_add(&sketch, "ball", shape_sphere(1, 256), NO_MATERIAL);
    const char *job = test_job(test_scene(&sketch, "ball.glb"), "samples: 16\nenvironment: {color: 1}");
    struct command *tiny = RUN(LIGHTFARM, "bake", job, "--device", "opencl", "--gpu-memory", "1M");
    CHECK(tiny->status != 0);
    CHECK_SAYS(tiny, "raise --gpu-memory");
    CHECK_STATUS(RUN(LIGHTFARM, "bake", job, "-o", test_path("capped.h5"), "--device", "opencl", "--gpu-memory", "96M"),
                 0);
    CHECK_NEAR(baked_everywhere(baked_open(test_path("capped.h5"))).mean.x, PI, 0.03);
}
