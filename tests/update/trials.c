/* Tests the shortcuts that an update takes in finding what changed. */
#include "common/survey/survey.h"
#include "coordinator/update/shadow_zone.h"
#include "coordinator/update/trial_texels.h"
#include "tests/transport/known.h"

static const struct baked *update(const char *job)
{
    REQUIRE(CHECK_STATUS(RUN(LIGHTFARM, "bake", job, "-o", test_path("a.h5"), "--device", "cpu", "--update"), 0));
    return baked_open(test_path("a.h5"));
}

/* The crate is sunk into the floor, and cuts and buries its texels. */
static const struct baked *update_crate(float x)
{
    struct sketch sketch = open_floor(12);
    add_black(&sketch, "Post", shape_box((vec3){0.93f, -0.1f, 0.1f}, (vec3){1.41f, 1, 0.77f}));
    add_black(&sketch, "Crate", shape_box((vec3){x, -0.1f, -0.6f}, (vec3){x + 0.7f, 0.5f, 0.05f}));
    return update(test_job(test_scene(&sketch, "crate.glb"), "texels_per_unit: 8\nsamples: 1\n" NOON));
}

TEST(update_trials, the_survey_of_the_changed_places_gives_that_of_the_whole)
{
    update_crate(-3.3f);
    const struct saved_bake *bake = &update_crate(0.3f)->bake;
    const struct layout *layout = &bake->unwrapped.layout;
    struct occluders occluders;
    struct survey whole = {0};
    REQUIRE(occluders_create(&occluders, &bake->scene, &(struct error){0}));
    survey_begin(&occluders, layout, NULL, false, &whole);
    survey_wait(&whole);
    uint32_t differing = 0, invalid = 0;
    for (uint32_t i = 0; i < layout->texel_count; i++) {
        struct texel_place at = bake->unwrapped.places[i];
        const struct lightmap *map = &bake->lightmaps.pages[at.page];
        differing += map->states[at.y * map->width + at.x] != texel_state_of(whole.validities[i]);
        invalid += texel_state_of(whole.validities[i]) != TEXEL_BAKED;
    }
    CHECK_THAT(!differing && invalid > 50, "%u texels differ, and %u are cut or buried", differing, invalid);
    survey_free(&whole);
    occluders_free(&occluders);
}

TEST(update_trials, a_texel_stands_only_for_its_like_in_its_quad)
{
    const struct unwrapped_scene *unwrapped = &update_crate(0)->bake.unwrapped;
    const struct layout *layout = &unwrapped->layout;
    struct texel_validity *validities = allocate(layout->texel_count, sizeof *validities);
    uint32_t *samples = allocate(layout->texel_count, sizeof *samples);
    struct tile_mask *zone = allocate(layout->tile_count, sizeof *zone);
    zone[0] = layout->tiles[0].texels;
    for (uint32_t i = 0; i < layout->texel_count; i++)
        validities[i].flags = i % 23 ? 0 : VALIDITY_BURIED, samples[i] = i % 29;
    struct trial_texels trial = trial_texels_choose(layout, validities, samples, zone, 1);
    CHECK(trial.count > layout->texel_count / 4 && trial.count < layout->texel_count / 2);
    for (uint32_t i = 0, row = 0; i < layout->texel_count; i++) {
        uint32_t other = trial.texels[trial.rows[i]];
        struct texel_place a = unwrapped->places[i], b = unwrapped->places[other];
        REQUIRE(trial.is_traced[i] ? other == i && trial.rows[i] == row++ : i >= layout->tiles[0].texel_count);
        REQUIRE(a.page == b.page && a.x / 2 == b.x / 2 && a.y / 2 == b.y / 2);
        REQUIRE(validities[i].flags == validities[other].flags && !samples[i] == !samples[other]);
    }
    trial_texels_free(&trial);
    free(zone);
    free(samples);
    free(validities);
}

/* Each shadow is about one texel, far from the others and from what casts it. `way` leads from it to the light. */
static void check_specks(const char *keys, vec3 way, float height_of_lamp)
{
    enum { SPECKS = 6 };
    const struct baked *baked[2];
    const char *job = NULL;
    for (int state = 0; state < 2; state++) {
        struct sketch sketch = open_floor(24);
        for (int i = 0; state && i < SPECKS; i++) {
            vec3 at = {3.1f * (float)i - 8, 0, 0.37f * (float)i};
            way = height_of_lamp ? scaled((vec3){-at.x, height_of_lamp, -at.z}, 0.1f) : way;
            add_black(&sketch, "Speck", shape_moved(shape_box(splat(-0.06f), splat(0.06f)), plus(at, way)));
        }
        add_black(&sketch, "Mast", shape_box((vec3){11, 0, 11}, (vec3){11.1f, 12, 11.1f})); /* keeps the bounds */
        job = test_job(test_scene(&sketch, "specks.glb"),
                       test_text("texels_per_unit: 6\nsamples: 16\nbounces: 0\n%s", keys));
        baked[state] = update(job);
    }
    for (int i = 0; i < SPECKS; i++) {
        vec3 at = {3.1f * (float)i - 8, 0, 0.37f * (float)i};
        CHECK_THAT(baked_grey(baked[1], at, UP) < 0.97f * baked_grey(baked[0], at, UP), "shadow %d is missing", i);
    }
}

TEST(update_trials, shadows_of_one_texel_are_found_under_a_sun)
{
    check_specks("lights: [{type: sun, direction: [1, -2, 1], intensity: 10, angle: 0}]", (vec3){-5, 10, -5}, 0);
}

TEST(update_trials, shadows_of_one_texel_are_found_under_a_lamp)
{
    check_specks("lights: [{type: point, position: [0, 100, 0], intensity: 1000}]", (vec3){0}, 100);
}

TEST(update_trials, the_zone_holds_the_shadow_of_a_sun_in_a_sky_image)
{
    const struct box block = {{-1, 9, -1}, {1, 11, 1}};
    struct sketch sketch = open_floor(40);
    add_black(&sketch, "Block", shape_box(block.low, block.high));
    const struct saved_bake *bake =
        &bake_sketch(&sketch, "cpu",
                     "texels_per_unit: 4\nsamples: 16\nbounces: 0\nobjects: [{match: Block, lightmap: false}]\n"
                     "probes: off\nenvironment: {image: %s, rotation: 30}",
                     sky_with_a_sun(40, 8))
             ->bake;
    const struct layout *layout = &bake->unwrapped.layout;
    const struct triangle_bounds *extent = &bake->model.instances[1].extent;
    struct box box = {model_point(&bake->model, extent->low), model_point(&bake->model, extent->high)};
    struct tile_mask *zone =
        find_shadow_zone(&(struct bake_state){.imported.model = &bake->model, .unwrapped = &bake->unwrapped},
                         &bake->scene, &(struct surface_differences){.boxes = &box, .box_count = 1}, layout);
    uint32_t inside = 0, dark = 0, dark_outside = 0;
    for (const struct tile *tile = layout->tiles; tile < layout->tiles + layout->tile_count; tile++)
        FOR_EACH_TEXEL (at, tile) {
            const struct lightmap *map = &bake->lightmaps.pages[tile->page];
            bool is_inside = tile_mask_has(&zone[tile - layout->tiles], at.x % TILE_SIDE, at.y % TILE_SIDE);
            bool is_dark = map->irradiance[at.y * map->width + at.x].x < 5;
            inside += is_inside, dark += is_dark, dark_outside += is_dark && !is_inside;
        }
    CHECK_THAT(dark > 30 && !dark_outside, "%u of %u dark texels are outside", dark_outside, dark);
    CHECK(inside < layout->texel_count / 4);
    free(zone);
}
