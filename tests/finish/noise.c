#include <string.h>

#include "tests/finish/stage.h"

/* Lux on the floor from a sky of one nit, beside or under a square roof (Lambert's formula for a polygon). */
static float sheltered_light(vec3 point, float half, float height)
{
    float hidden = 0;
    for (int side = 0; side < 4; side++) {
        vec3 a = normalised(minus(turned((vec3){half, height, half}, side * PI / 2), point));
        vec3 b = normalised(minus(turned((vec3){half, height, half}, (side + 1) * PI / 2), point));
        hidden += acosf(dot3(a, b)) * normalised(cross3(a, b)).y / 2;
    }
    return PI - fabsf(hidden);
}

struct fault_size {
    double mean, spread;
};

/* Relative errors over the floor, to its very edge. */
static struct fault_size shelter_error(const char *denoiser, int samples)
{
    struct sketch sketch = stage_with(3, shape_floor(2, 0.7f));
    const struct baked *baked =
        bake_sketch(&sketch, "cpu", SKY "texels_per_unit: 32\nsamples: %d\ndenoise: %s", samples, denoiser);
    double sum = 0, squares = 0;
    for (int row = 0; row < 40; row++)
        for (int column = 0; column < 40; column++) {
            vec3 point = {1.499f * (column / 19.5f - 1), 0, 1.499f * (row / 19.5f - 1)};
            double error = baked_grey(baked, point, UP) / sheltered_light(point, 1, 0.7f) - 1;
            sum += error;
            squares += error * error;
        }
    return (struct fault_size){sum / 1600, sqrt(squares / 1600)};
}

/* Under sixteen samples there is no variance to go by. */
TEST(noise, falls_and_the_mean_stays)
{
    for (int samples = 4; samples <= 64; samples *= 4) {
        struct fault_size raw = shelter_error("off", samples), clean = shelter_error("filter", samples);
        CHECK_THAT(clean.spread < 0.4 * raw.spread, "%d samples: %g raw, %g denoised", samples, raw.spread,
                   clean.spread);
        CHECK_NEAR(clean.mean, 0, 0.01);
    }
}

TEST(noise, hard_shadows_stay_hard_under_a_noisy_sky)
{
    for (int i = 0; i < 3; i++) {
        float half = 0.5f + 0.005f * i, angle = 0.35f * i;
        struct sketch sketch = stage_with(2, shape_turned(shape_floor(2 * half, 0.5f), angle));
        const struct baked *baked = bake_sketch(&sketch, "cpu", NOON SKY "samples: 16\ndenoise: filter");
        CHECK(light_round(baked, half - 2 * TEXEL, angle).most < PI);
        CHECK(light_round(baked, half + 2 * TEXEL, angle).least > 101);
        sketch = stage_with(2, shape_turned(shape_floor(2 * half, 0.5f), angle));
        baked = bake_sketch(&sketch, "cpu", NOON "samples: 16\ndenoise: filter");
        CHECK(light_round(baked, half - 2.2f * TEXEL, angle).most < 0.02); /* of 100 lux: a trace, in a corner */
    }
}

static const char *small_job(const char *denoiser, double lux, const char *keys)
{
    struct sketch sketch = sketch_create();
    sketch_add(&sketch, "yard", shape_joined(shape_floor(2, 0), shape_box((vec3){-0.3f, 0, -0.3f}, splat(0.3f))),
               sketch_material(&sketch, (struct sketch_material){.albedo = {0.8f, 0.5f, 0.2f}}));
    sketch_add(&sketch, "ball", shape_moved(shape_sphere(0.3f, 16), (vec3){0, 0.8f, 0}), NO_MATERIAL);
    const char *sun = test_text("{type: sun, direction: [1, -1, 0], angle: 9, intensity: %.17g}", lux);
    return test_job(test_scene(&sketch, "yard.glb"),
                    test_text("samples: 16\ndenoise: %s\nlights: [%s]\n%s", denoiser, sun, keys));
}

static const struct baked *bake_yard(const char *denoiser, double lux, const char *keys)
{
    return bake_job(small_job(denoiser, lux, keys), "cpu");
}

static size_t count_differences(const struct lightmap *a, const struct lightmap *b, float factor, float share)
{
    size_t count = 0;
    for (size_t at = 0; at < (size_t)a->width * a->height; at++)
        count += !(largest(abs3(minus(scaled(a->irradiance[at], factor), b->irradiance[at])))
                   <= share * largest(b->irradiance[at]));
    return count;
}

TEST(noise, the_unit_of_light_makes_no_difference)
{
    const struct baked *dim = bake_yard("filter", 0x1p-12, ""), *bright = bake_yard("filter", 0x1p17, "");
    CHECK(count_differences(dim->bake.lightmaps.pages, bright->bake.lightmaps.pages, 0x1p29f, 1e-4f) == 0);
}

TEST(noise, threads_make_no_difference)
{
    const char *job = small_job("filter", 1, SKY);
    CHECK_STATUS(RUN(LIGHTFARM, "bake", job, "-o", test_path("1.h5"), "--device", "cpu", "--threads", "1"), 0);
    CHECK_STATUS(RUN(LIGHTFARM, "bake", job, "-o", test_path("5.h5"), "--device", "cpu", "--threads", "5"), 0);
    const struct lightmaps *one = &baked_open(test_path("1.h5"))->bake.lightmaps;
    CHECK(one->denoiser == DENOISE_FILTER);
    CHECK(count_differences(one->pages, baked_open(test_path("5.h5"))->bake.lightmaps.pages, 1, 0) == 0);
}

/* Under an open sky the mean direction is two thirds of the normal, and every texel has the same light. */
TEST(noise, the_direction_is_filtered_too)
{
    struct sketch sketch = stage(2);
    const struct baked *baked = bake_sketch(&sketch, "cpu", SKY FILTERED "samples: 16\nlayers: [directional]");
    for (int i = 0; i < 50; i++) {
        vec3 point = turned((vec3){i / 50.0f, 0, 0}, i);
        CHECK_NEAR(baked_look_up(baked, BAKED_DIRECTIONAL_X, point, UP).x / PI, 0, 0.015);
        CHECK_NEAR(baked_look_up(baked, BAKED_DIRECTIONAL_Y, point, UP).x / PI, 2.0 / 3, 0.015);
    }
}

TEST(noise, no_direction_outweighs_its_light)
{
    const struct lightmap *map = bake_yard("filter", 10, "layers: [directional]")->bake.lightmaps.pages;
    size_t excessive = 0, pointed = 0;
    for (size_t at = 0; at < (size_t)map->width * map->height; at++) {
        float length = length3((vec3){map->directional[0][at].x, map->directional[1][at].x, map->directional[2][at].x});
        excessive += !(length <= 1.0001f * map->irradiance[at].x);
        pointed += length > 0.95f * map->irradiance[at].x;
    }
    CHECK(excessive == 0 && pointed > 500);
}

/* In the root of the mean square. */
static double occlusion_error(const char *denoiser)
{
    struct sketch sketch = stage_with(3, shape_floor(2, 0.7f));
    const struct baked *baked = bake_sketch(
        &sketch, "cpu", SKY "samples: 16\nlayers: [occlusion]\nocclusion_distance: 10\ndenoise: %s", denoiser);
    double sum = 0;
    for (int i = 0; i < 500; i++) {
        vec3 point = turned((vec3){i / 400.0f, 0, 0}, i);
        sum += square(baked_look_up(baked, BAKED_OCCLUSION, point, UP).x - sheltered_light(point, 1, 0.7f) / PI);
    }
    return sqrt(sum / 500);
}

TEST(noise, occlusion_is_filtered_too)
{
    double raw = occlusion_error("off"), clean = occlusion_error("filter");
    CHECK_THAT(clean < 0.4 * raw, "%g raw, %g denoised", raw, clean);
}

/* Mean squared relative error on a mosaic whose every stone is a chart of a few texels, under a square roof. */
static double mosaic_error(const char *denoiser, float half, float height)
{
    enum { SIDE = 12 };
    struct shape stones = {0};
    vec3 centres[SIDE * SIDE];
    for (int i = 0; i < SIDE * SIDE; i++) {
        centres[i] = (vec3){0.06f * (float)(i % SIDE) - 0.3f, 0, 0.06f * floorf((float)i / SIDE) - 0.3f};
        shape_add(&stones, shape_moved(shape_floor(0.055f, 0), centres[i]));
    }
    struct sketch sketch = sketch_create();
    sketch_add(&sketch, "stones", stones, black(&sketch));
    sketch_add(&sketch, "roof", shape_floor(2 * half, height), black(&sketch));
    const struct baked *baked = bake_sketch(&sketch, "cpu", SKY "samples: 16\ndenoise: %s", denoiser);
    double sum = 0;
    for (int i = 0; i < SIDE * SIDE; i++)
        sum += square(baked_grey(baked, centres[i], UP) / sheltered_light(centres[i], half, height) - 1);
    return sum / (SIDE * SIDE);
}

TEST(noise, tiny_charts_borrow_from_their_surroundings)
{
    double raw = mosaic_error("off", 2, 0.7f), clean = mosaic_error("filter", 2, 0.7f);
    CHECK_THAT(clean < 0.3 * raw, "%g raw, %g denoised", raw, clean);
}

/* Deep under a low roof, a stone's light comes from one path or none, so the lucky ones would be bright specks. */
TEST(noise, specks_in_dark_places_are_dimmed)
{
    double raw = mosaic_error("off", 0.25f, 0.032f), clean = mosaic_error("filter", 0.25f, 0.032f);
    CHECK_THAT(clean < 0.6 * raw, "%g raw, %g denoised", raw, clean);
}

/* A stone in a sealed cell has lit stones within reach on every side. The cell's own lamp is far too dim to see. */
TEST(noise, nothing_is_borrowed_through_a_wall)
{
    struct sketch sketch = sketch_create();
    sketch_add(&sketch, "ground", shape_floor(1, -0.02f), NO_MATERIAL);
    sketch_add(&sketch, "stone", shape_floor(0.05f, 0), NO_MATERIAL);
    sketch_add(&sketch, "cell", shape_moved(shape_room(0.1f), (vec3){0, -0.01f, 0}),
               sketch_material(&sketch, (struct sketch_material){.albedo = splat(0.5f)}));
    sketch_light(&sketch, (struct sketch_light){"point", 1e-6f, .position = {0.04f, 0.08f, 0}});
    float light = baked_grey(bake_sketch(&sketch, "cpu", SKY FILTERED "samples: 16"), splat(0), UP);
    CHECK(light > 0 && light < 0.002f);
}

TEST(noise, a_shadowmask_is_filtered_and_keeps_its_ends)
{
    struct sketch sketch = stage_with(4, shape_moved(shape_floor(6, 1), (vec3){-3, 0, 0}));
    const struct baked *baked =
        bake_sketch(&sketch, "cpu",
                    FILTERED "samples: 16\nlayers: [shadowmask]\n"
                             "lights: [{type: sun, direction: [0, -1, 0], intensity: 1, angle: 40, mixed: true}]");
    for (int i = -10; i <= 10; i++) {
        CHECK_NEAR(baked_look_up(baked, BAKED_SHADOWMASK, (vec3){0, 0, 0.1f * i}, UP).x, 0.5, 0.04);
        CHECK(baked_look_up(baked, BAKED_SHADOWMASK, (vec3){-1, 0, 0.1f * i}, UP).x == 0);
        CHECK_NEAR(baked_look_up(baked, BAKED_SHADOWMASK, (vec3){1, 0, 0.1f * i}, UP).x, 1, 1e-6);
    }
}

/* The mean light on stones of a texel each, in a room that a thin sunbeam lights by way of a bright spot. */
static double rubble_light(const char *denoiser)
{
    enum { SIDE = 40 };
    struct shape stones = {0};
    for (int i = 0; i < SIDE * SIDE; i++)
        shape_add(&stones, shape_moved(shape_floor(0.045f, 0.1f),
                                       (vec3){0.05f * (float)(i % SIDE) - 1, 0, 0.05f * floorf((float)i / SIDE) - 1}));
    struct sketch sketch = sketch_create();
    sketch_add(&sketch, "stones", stones, black(&sketch));
    sketch_add(&sketch, "room", shape_room(2.2f),
               sketch_material(&sketch, (struct sketch_material){.albedo = splat(0.5f)}));
    sketch_light(&sketch, (struct sketch_light){"spot", 100, {0, 1, 0}, UP, .inner_angle = 0.1f, .outer_angle = 0.11f});
    const struct lightmap *map =
        bake_sketch(&sketch, "cpu", "samples: 16\ndenoise: %s\nobjects: [{match: room, lightmap: false}]", denoiser)
            ->bake.lightmaps.pages;
    double sum = 0;
    for (size_t at = 0; at < (size_t)map->width * map->height; at++)
        sum += map->samples[at] ? map->irradiance[at].x : 0;
    return sum;
}

TEST(noise, borrowing_keeps_the_light_of_rare_bright_paths)
{
    CHECK_NEAR(rubble_light("filter") / rubble_light("off"), 1, 0.001);
}
