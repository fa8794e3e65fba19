/* Tests lists of skies, and the physical sky. */
#include "common/exr.h"
#include "common/file.h"
#include "coordinator/import/model/atmosphere.h"
#include "tests/transport/known.h"

static vec3 lux_under(const char *environment)
{
    struct sketch sketch = open_floor(1);
    return baked_everywhere(bake_sketch(&sketch, "cpu", "texels_per_unit: 8\nenvironment: %s", environment)).mean;
}

/* A sky that is black but for one pixel above the horizon. */
static void save_spot(const char *name, uint32_t width)
{
    struct exr_image image = {width, width / 2, 3, test_keep(allocate(width * width / 2, sizeof(vec3)), free)};
    ((vec3 *)image.values)[width / 8 * width + 1] = splat(100);
    struct bytes file;
    struct error error;
    REQUIRE(exr_write(&image, false, &file, &error) && file_write(test_path(name), file.data, file.size, &error));
    free(file.data);
}

TEST(skies, of_a_list_add_up)
{
    save_spot("coarse.exr", 16);
    save_spot("fine.exr", 64);
    const char *const skies[] = {"{image: coarse.exr, rotation: 50}", "{image: fine.exr, rotation: -100}",
                                 "{color: [0.1, 0.2, 0]}"};
    vec3 sum = plus(plus(lux_under(skies[0]), lux_under(skies[1])), lux_under(skies[2]));
    CHECK_COLOUR(lux_under(test_text("[%s, %s, %s]", skies[0], skies[1], skies[2])), sum, 0.01, 0);
}

TEST(skies, may_each_be_a_group)
{
    struct sketch sketch = open_floor(1);
    const struct baked *baked =
        bake_sketch(&sketch, "cpu",
                    "environment: [{color: 9000, group: day}, {color: [0.01, 0.02, 0.04], group: night}]\n"
                    "scenarios: {night: {day: 0}}");
    CHECK_COLOUR(baked_everywhere(baked).mean, scaled((vec3){0.01f, 0.02f, 0.04f}, PI), 0.01, 0);
    CHECK_COLOUR(baked->bake.mixed.scene.sky.radiance, ((vec3){0.01f, 0.02f, 0.04f}), 1e-6, 0);
}

/* The example of Reda and Andreas 2004, "Solar Position Algorithm for Solar Radiation Applications": a zenith angle of
 * 50.11 degrees with refraction, and an azimuth of 194.34. */
TEST(skies, the_sun_stands_where_an_almanac_has_it)
{
    const double degree = M_PI / 180;
    const struct job_environment golden = {
        .rotation = NAN,
        .physical = {{NAN}, 39.742476 * degree, -105.1786 * degree, "2003-10-17", 12 + 30.5 / 60, .utc_offset = NAN}};
    vec3 sun = sun_position(&golden);
    CHECK_NEAR(acosf(sun.y) / degree, 50.11, 0.04);
    CHECK_NEAR(atan2f(-sun.x, sun.z) / degree + 180, 194.34, 0.04);
}

/* Clear skies give about 100,000 lux under a high sun, a sixth of it from the sky; some hundreds at sunset; and a few
 * at the end of civil twilight, which is blue and not purple. That colour is the same model's with 36 wavelengths. */
TEST(skies, a_physical_one_has_the_light_of_a_real_one)
{
    vec3 noon = lux_under("{physical: {direction: [0.5, -0.866, 0]}}");
    vec3 sun = atmosphere_sunlight((vec3){-0.5f, 0.866f, 0}, 0.1), sky = plus_scaled(noon, sun, -0.866f);
    CHECK_NEAR(noon.y, 100000, 10000);
    CHECK(sky.y > 0.1 * noon.y && sky.y < 0.22 * noon.y && sky.z > 1.5 * sky.x && sun.x > sun.z);
    float sunset = lux_under("{physical: {direction: [1, 0, 0]}}").y;
    vec3 dusk = lux_under("{physical: {direction: [0.9945, 0.1045, 0]}}");
    CHECK_THAT(sunset > 300 && sunset < 1500 && dusk.y > 1 && dusk.y < 12, "%g and %g lux", sunset, dusk.y);
    CHECK_COLOUR(dusk, ((vec3){3.44f, 6.22f, 12.18f}), 0.05, 0);
    CHECK_COLOUR(lux_under("{physical: {latitude: 0, longitude: 0, date: 2027-03-20, hour: '10:07'}, intensity: 2}"),
                 scaled(noon, 2), 0.01, 0);
}
