/* An archive from the first release, which every later one must open whole. It is never made again.
 *
 * A floor 2 units wide lies about (10, 0, 0), with two crates, a lamp below the top of the taller, a mixed sun straight
 * overhead, and a sky image of (0.5, 1, 2) nits all over. One probe is high above it, and one is inside a crate. */
#include "tests/archive/tamper.h"

static const char *const fixture = "tests/archive/format1.h5";
static const vec3 sky = {0.5f, 1, 2}, crate_top = {10.5f, 0.8f, -0.5f};

static void check_light(const struct baked *baked)
{
    CHECK_COLOUR(baked_rgb(baked, crate_top, UP), scaled(sky, PI), 0.03, 0);
    CHECK(baked_rgb(baked, (vec3){10, 0, 0.5f}, UP).x > 7); /* 8 lux from the lamp, less what a texel smooths away */
    CHECK(baked_samples(baked, crate_top, UP) == 200);
    CHECK(baked_look_up(baked, BAKED_STATE, crate_top, UP).x == TEXEL_BAKED);
    CHECK(baked_look_up(baked, BAKED_ERROR, (vec3){10, 0, -0.5f}, UP).x > 0);
    CHECK_NEAR(baked_look_up(baked, BAKED_DIRECTIONAL_Y, crate_top, UP).y, 2 * PI / 3, 0.1);
    CHECK_NEAR(baked_look_up(baked, BAKED_SHADOWMASK, crate_top, UP).x, 1, 1e-3);
    CHECK_NEAR(baked_look_up(baked, BAKED_OCCLUSION, crate_top, UP).x, 1, 1e-3);
}

TEST(archive, format_1_opens_whole)
{
    CHECK_STATUS(RUN(LIGHTFARM, "info", fixture, "--verify"), 0);
    const struct baked *baked = baked_open(fixture);
    const struct saved_bake *bake = &baked->bake;
    check_light(baked);
    CHECK(info_number(baked->info, "format_version") == 1 && info_number(baked->info, "complete"));
    CHECK(info_number(baked->info, "triangles") == 26 && info_warns(baked->info, "Nobody"));
    CHECK(latest_paths(baked->info) == 200 * (info_number(baked->info, "texels") + info_number(baked->info, "probes")));
    CHECK(bake->lightmaps.page_count == 2 && bake->lightmaps.denoiser == DENOISE_FILTER && bake->job.view_count == 1);

    REQUIRE(bake->scene.light_count == 2 && bake->scene.probe_count == 2 && bake->scene.sky_pixel_count == 8);
    CHECK_NEAR(bake->scene.lights[0].position.x + bake->model.origin[0], 10, 1e-6);
    CHECK(bake->scene.lights[0].mask_channel == NONE && bake->scene.lights[1].mask_channel == 0);
    CHECK_NEAR(bake->scene.sky.rotation, PI / 2, 1e-6);
    CHECK_COLOUR(bake->scene.sky_pixels[7], sky, 0.01, 0);
    CHECK(bake->survey.valid_probes[0] && !bake->survey.valid_probes[1]);
    CHECK_COLOUR(baked_probe_irradiance(baked, 0, (vec3){1, 0, 0}), scaled(sky, PI), 0.1, 0.4);

    CHECK_STATUS(RUN(LIGHTFARM, "export", fixture, "-o", test_path("out")), 0);
    CHECK_STATUS(RUN(LIGHTFARM, "render", fixture, "-o", test_path("out.png"), "--size", "32x18"), 0);
}

TEST(archive, the_sums_of_format_1_can_be_finished_again)
{
    const char *copy = copy_of(test_read(fixture), "sums.h5");
    tamper_drop_lightmaps(copy);
    check_light(baked_open(copy));
}
