/* Bakes a scene with the real program, and reads its light as an engine would. All lasts until the test ends.
 *
 *     TEST_ON_DEVICES(light, sky)
 *     {
 *         struct sketch sketch = sketch_create();
 *         sketch_add(&sketch, "floor", shape_floor(2, 0), NO_MATERIAL);
 *         const struct baked *baked = bake_sketch(&sketch, device, "environment: {color: [1, 1, 1]}");
 *         CHECK_NEAR(baked_grey(baked, (vec3){0, 0, 0}, UP), PI, 0.01);
 *     } */
#pragma once

#include "coordinator/pipeline/saved_bake.h"
#include "jobs/sketch/sketch.h"
#include "tests/support/command.h"

#define UP ((vec3){0, 1, 0})
#define DOWN ((vec3){0, -1, 0})

/* Two tests, NAME_cpu and NAME_opencl, of one body that has `device`. */
#define TEST_ON_DEVICES(suite, name)                            \
    static void on_device_##suite##_##name(const char *device); \
    TEST(suite, name##_cpu)                                     \
    {                                                           \
        on_device_##suite##_##name("cpu");                      \
    }                                                           \
    TEST(suite, name##_opencl)                                  \
    {                                                           \
        on_device_##suite##_##name("opencl");                   \
    }                                                           \
    static void on_device_##suite##_##name(const char *device)

/* Each channel is within `share` of the wanted one, plus `slack`. */
#define CHECK_COLOUR(got, wanted, share, slack) check_colour(got, wanted, share, slack, __FILE__, __LINE__, #got)
bool check_colour(vec3 got, vec3 wanted, double share, double slack, const char *file, int line, const char *what);

struct baked {
    const char *archive;
    const char *log; /* what the bake printed, if bake_job ran it */
    json_t *info;    /* from `info --json` */
    struct saved_bake bake;
};

/* Saves the sketch under a name in the test's folder, frees it, and returns the path. */
const char *test_scene(struct sketch *sketch, const char *name);

/* Writes a job for a scene file, and returns its path. `keys` is YAML with a key a line. Those that it leaves out of
 * these are added: texels_per_unit: 16, samples: 256, target_error: 0, denoise: off, environment: {color: [0, 0, 0]}.
 * "KEY: default" leaves one of them to the program. */
const char *test_job(const char *scene, const char *keys);

/* Each ends the test if the bake fails. The sketch is freed; the keys are test_job's, as a format. */
const struct baked *bake_sketch(struct sketch *sketch, const char *device, const char *keys, ...) PRINTF_LIKE(3);
const struct baked *bake_job(const char *job, const char *device);
const struct baked *baked_open(const char *archive);

enum baked_image {
    BAKED_IRRADIANCE,
    BAKED_SAMPLES, /* this and the state are of the nearest texel; the rest are bilinear */
    BAKED_STATE,
    BAKED_ERROR,
    BAKED_DIRECTIONAL_X,
    BAKED_DIRECTIONAL_Y,
    BAKED_DIRECTIONAL_Z,
    BAKED_SHADOWMASK,
    BAKED_OCCLUSION,
};

/* At a point, in the space of the scene's file, of a surface that faces within 45 degrees of the normal. The test ends
 * if there is none. An image of one channel has it in x. */
vec4 baked_look_up(const struct baked *baked, enum baked_image image, vec3 point, vec3 normal);
vec3 baked_rgb(const struct baked *baked, vec3 point, vec3 normal);
float baked_grey(const struct baked *baked, vec3 point, vec3 normal);
uint32_t baked_samples(const struct baked *baked, vec3 point, vec3 normal);

/* Irradiance over the whole lightmapped surface, from places spread evenly on it. */
struct spread {
    vec3 mean, least, most;
};
struct spread baked_everywhere(const struct baked *baked);

/* A probe's RGB coefficient for a spherical harmonic, and the irradiance that they all give about a unit normal. */
vec3 baked_harmonic(const struct baked *baked, uint32_t probe, uint32_t term);
vec3 baked_probe_irradiance(const struct baked *baked, uint32_t probe, vec3 normal);

/* `info --json` of any archive, without loading it; and fields of that. A truth counts as 0 or 1. */
json_t *info_of(const char *archive);
double info_number(const json_t *info, const char *key);
const char *info_digest(const json_t *info);
bool info_warns(const json_t *info, const char *text);
