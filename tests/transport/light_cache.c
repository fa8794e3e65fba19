/* `bounced: cached`, against closed forms and against traced bakes. */
#include <string.h>

#include "common/light_cache.h"
#include "kernels/random.h"
#include "tests/transport/known.h"

#define CACHED "bounced: cached\n"

TEST(light_cache, an_entry_keeps_the_mean_of_any_light)
{
    enum { ROUNDS = 20000 };
    for (int power = -12; power <= 15; power += 3) {
        vec3 light = scaled((vec3){1, 0.37f, 0.003f}, powf(10, (float)power));
        double red = 0, blue = 0;
        for (uint32_t i = 0; i < ROUNDS; i++) {
            uint32_t entry = cache_entry_of(light, hash(i));
            red += entry_irradiance(entry).x / light.x, blue += entry_irradiance(entry).z / light.z;
            if (!CHECK(entry >> ENTRY_PIXELS_SHIFT == 0))
                return;
        }
        CHECK_NEAR(red / ROUNDS, 1, 1e-3);
        CHECK_NEAR(blue / ROUNDS, 1, 0.05);
    }
    CHECK(largest(entry_irradiance(cache_entry_of(splat(0), UINT32_MAX))) == 0);
}

TEST_ON_DEVICES(light_cache, a_low_limit_on_bounces_is_kept_exactly)
{
    for (int bounces = 1; bounces <= 3; bounces++) {
        struct sketch sketch = furnace(0.8f);
        const struct baked *baked = bake_sketch(&sketch, device, CACHED "samples: 64\nbounces: %d", bounces);
        double wanted = PI * (1 - pow(0.8, bounces + 1)) / (1 - 0.8);
        CHECK_NEAR(brightness(baked_everywhere(baked).mean) / wanted, 1, 0.005);
    }
}

/* A furnace as flat as a crevice. Few rays are long enough to read the cache, so a path may do so after any bounce. */
TEST(light_cache, a_white_crevice_keeps_close_to_the_limit_on_bounces)
{
    struct shape slit = shape_room(1);
    for (size_t i = 0; i < slit.corner_count; i++)
        slit.corners[i].position.y *= 0.04f;
    struct sketch sketch = sketch_create();
    add_made_of(&sketch, slit, (struct sketch_material){.albedo = splat(0.95f), .emission = splat(1)});
    const struct baked *baked = bake_sketch(&sketch, "cpu", CACHED "samples: 64");
    double wanted = PI * (1 - pow(0.95, 17)) / (1 - 0.95);
    CHECK_NEAR(brightness(baked_everywhere(baked).mean) / wanted, 1, 0.04);
}

/* A room of 4 m, with a lamp in one half. The wall between the halves ends `gap` short of the ceiling. With a gap
 * it is one double-sided face, and without one it is two faces. */
static const char *divided_room(float wall_x, float gap, const char *keys)
{
    struct sketch sketch = sketch_create();
    struct shape wall = shape_quad((vec3){wall_x, 0, -2}, (vec3){0, 4 - gap, 0}, (vec3){0, 0, 4});
    struct shape floor = shape_with(shape_floor(4, 0), SHAPE_NORMALS | SHAPE_LIGHTMAP_UVS), rest = shape_room(4);
    for (size_t i = 0; i < rest.corner_count; i++)
        if (rest.corners[i].position.y == 0) /* The room's own floor sinks out of sight. */
            rest.corners[i].position.y = -0.5f;
    struct sketch_material pale = {.albedo = {0.7f, 0.6f, 0.5f}};
    add_made_of(&sketch, floor, pale);
    add_made_of(&sketch, rest, pale);
    if (gap == 0)
        shape_add(&wall, shape_flipped(shape_quad((vec3){wall_x, 0, -2}, (vec3){0, 4, 0}, (vec3){0, 0, 4})));
    pale.double_sided = gap > 0;
    add_made_of(&sketch, wall, pale);
    sketch_light(&sketch, (struct sketch_light){"point", 1000, .position = {1, 2, 0}});
    return test_job(test_scene(&sketch, "rooms.glb"), test_text("texels_per_unit: 8\n%s", keys));
}

/* The floor keeps its UVs, so no chart is cut at the wall. */
TEST_ON_DEVICES(light_cache, no_light_leaks_through_a_wall_of_no_thickness)
{
    for (int i = 0; i < 4; i++) {
        const struct baked *baked = bake_job(divided_room(-0.04f * (float)i, 0, CACHED "samples: 32"), device);
        CHECK(baked_grey(baked, (vec3){1, 0, 0}, UP) > 100);
        for (int at = 0; at < 25; at++)
            CHECK(baked_grey(baked, plus(grid_point(at, 5, 0.5f), (vec3){-1.2f, 4, 0}), DOWN) == 0);
    }
}

TEST_ON_DEVICES(light_cache, gives_the_light_of_a_traced_bake_with_fewer_rays_and_less_noise)
{
    const struct baked *traced = bake_job(divided_room(0, 1, "bounced: traced\nsamples: 256"), device);
    const struct baked *cached = bake_job(divided_room(0, 1, CACHED "samples: 256"), device);
    vec3 ours = splat(0), truth = splat(0);
    for (int i = 0; i < 400; i++) {
        vec3 point = plus(grid_point(i, 20, 0.8f), (vec3){-1, 0, 0});
        ours = plus(ours, baked_rgb(cached, point, UP)), truth = plus(truth, baked_rgb(traced, point, UP));
    }
    CHECK_COLOUR(ours, truth, 0.025, 0);
    CHECK(raw_mean(cached, TERM_BOUNCED).variance < 0.5 * raw_mean(traced, TERM_BOUNCED).variance);
    CHECK(info_number(cached->info, "closest_rays") < 0.7 * info_number(traced->info, "closest_rays"));
}

static bool has_digest(const char *archive, const char *digest)
{
    return strcmp(info_digest(info_of(archive)), digest) == 0;
}

TEST(light_cache, the_bits_do_not_depend_on_ranks_or_on_raising_the_samples_past_a_phase)
{
    const char *job = divided_room(0, 1, CACHED "samples: 200\ntarget_error: 0.02"), *archive = test_path("b.h5");
    const char *digest = info_digest(bake_job(job, "cpu")->info);
    CHECK_STATUS(RUN(LIGHTFARM, "bake", job, "-o", archive, "--device", "cpu", "--set", "samples=40"), 0);
    CHECK_STATUS(RUN(MPIRUN("3"), "bake", job, "-o", archive, "--device", "cpu", "--threads", "1"), 0);
    CHECK(has_digest(archive, digest));
}

/* The deadlines grow from before the first lease, so some stops fall within the building of a phase. */
TEST(slow_light_cache, a_bake_that_is_stopped_again_and_again_ends_with_the_same_bits)
{
    const char *job = divided_room(0, 1, CACHED "samples: 2100"), *archive = test_path("b.h5");
    const char *digest = info_digest(bake_job(job, "cpu")->info);
    int status = 75, runs = 0;
    for (; status == 75; runs++)
        status = RUN(LIGHTFARM, "bake", job, "-o", archive, "--device", "cpu", "--time-limit",
                     test_text("%gs", 0.1 * pow(1.2, runs)))
                     ->status;
    CHECK(status == 0 && runs > 1 && has_digest(archive, digest));
}

static bool is_cached(const char *archive)
{
    return strcmp(json_string_value(json_object_get(info_of(archive), "bounced")), "cached") == 0;
}

TEST(light_cache, auto_caches_a_fresh_bake_and_resumes_a_traced_one)
{
    const char *job = divided_room(0, 1, "samples: 16"), *archive = test_path("b.h5");
    CHECK(is_cached(bake_job(job, "cpu")->archive));
    CHECK_STATUS(RUN(LIGHTFARM, "bake", job, "-o", archive, "--device", "cpu", "--set", "bounced=traced"), 0);
    CHECK_SAYS(RUN(LIGHTFARM, "bake", job, "-o", archive, "--device", "cpu", "--set", "samples=32"), "resuming");
    CHECK(!is_cached(archive));
    CHECK_SAYS(RUN(LIGHTFARM, "bake", job, "-o", archive, "--device", "cpu", "--set", "bounced=cached"), "bounced");
    CHECK(is_cached(archive));
}

TEST(light_cache, its_own_error_is_counted_and_falls_as_samples_rise)
{
    vec4 row[BASIC_TERMS] = {{0}};
    uint32_t samples = FIRST_PASS;
    struct sums sums = {1, BASIC_TERMS, &samples, row, .cached = true};
    float last = 1;
    for (; samples <= 1 << 22; samples *= 4) {
        row[TERM_BOUNCED] = with_w(splat((float)samples), 0);
        float error = sums_error(&sums, 0);
        struct stopping_rule tight = stopping_rule_create(1 << 24, error / 2, 0);
        CHECK(error > 0 && error <= last && stopping_samples_left(&tight, &sums, 0, false) > 0);
        last = error;
    }
    CHECK(last < 2e-4f);
}

/* Most texels are still black when they first may stop, since the only light is a small patch on a wall with no cache.
 */
TEST(light_cache, a_texel_that_is_black_so_far_goes_on)
{
    struct sketch sketch = open_floor(2);
    add_made_of(&sketch, shape_flipped(shape_floor(2, 2)),
                (struct sketch_material){.name = "roof", .albedo = splat(0.8f)});
    const struct baked *baked = bake_sketch(
        &sketch, "cpu",
        CACHED "samples: 512\ntarget_error: 0.01\nobjects: [{material: roof, lightmap: false}]\nlights: [{type: spot, "
               "intensity: 10, position: [0, 1, 0], direction: [0, 1, 0], outer_angle: 4}]");
    for (int i = 0; i < 100; i++)
        CHECK(baked_samples(baked, grid_point(i, 10, 0.9f), UP) == 512);
}
