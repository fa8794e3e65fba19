/* Objects that cast no shadow, light linking and shadow linking. */
#include "tests/transport/known.h"

#define SUN(keys) "{type: sun, direction: [0, -1, 0], intensity: 100, angle: 0, " keys "}"
#define SMALL "texels_per_unit: 4\n"
#define LEFT ((vec3){-1.5f, 0, 0})
#define RIGHT ((vec3){1.5f, 0, 0})
#define LAMP ((vec3){0, 3, 0})

/* Two black floors that meet at x = 0. The right one is a child of the left. */
static struct sketch two_floors(void)
{
    struct sketch sketch = sketch_create();
    int left = add_black(&sketch, "left", shape_moved(shape_floor(3, 0), LEFT));
    sketch_adopt(&sketch, left, add_black(&sketch, "right", shape_moved(shape_floor(3, 0), RIGHT)));
    return sketch;
}

/* Each roof hides all that is high over the middle from the middle of its floor. */
static struct sketch roofed_floors(float transmission)
{
    struct sketch sketch = two_floors();
    add_black(&sketch, "left roof", shape_moved(shape_floor(2.9f, 0.5f), LEFT));
    add_made_of(&sketch, shape_moved(shape_floor(2.9f, 0.5f), RIGHT),
                (struct sketch_material){"right roof", splat(transmission > 0), .transmission = transmission});
    return sketch;
}

static void add_screen(struct sketch *sketch)
{
    add_made_of(sketch, shape_flipped(shape_floor(2, 3)), (struct sketch_material){"screen", .emission = splat(50)});
}

static double from_screen(vec3 point)
{
    return lux_from_panel(point, (vec3){-1, 3, -1}, (vec3){1, 3, 1}, 50);
}

static void check_floors(const struct baked *baked, double left, double right)
{
    CHECK_NEAR(baked_grey(baked, LEFT, UP), left, 0.02 * left + 1e-3);
    CHECK_NEAR(baked_grey(baked, RIGHT, UP), right, 0.02 * right + 1e-3);
}

TEST_ON_DEVICES(linking, an_object_without_shadows_lets_lamps_and_emitters_through)
{
    struct sketch sketch = roofed_floors(0);
    add_screen(&sketch);
    const struct baked *baked =
        bake_sketch(&sketch, device,
                    SMALL "bounces: 0\nshadow_samples: 4\nobjects: [{match: left roof, shadow: false}]\n"
                          "lights: [{type: point, position: [0, 2.9, 0], intensity: 90, radius: 0.01}]");
    check_floors(baked, from_screen(LEFT) + lux_from_point(LEFT, (vec3){0, 2.9f, 0}, 90), 0);
}

/* The sun passes into a closed room, and lights its floor alone. All the room's surfaces together get that flux, and
 * then the albedo's share of it for each bounce. */
static double flux_factor(const char *device, const char *keys)
{
    struct sketch sketch = sketch_create();
    add_made_of(&sketch, shape_room(1), (struct sketch_material){.name = "room", .albedo = splat(0.5f)});
    return brightness(baked_everywhere(bake_sketch(&sketch, device, "samples: 128\n%s", keys)).mean) * 6 / 100;
}

TEST_ON_DEVICES(linking, what_casts_no_shadow_still_bounces_light)
{
    CHECK_NEAR(flux_factor(device, "objects: [{match: room, shadow: false}]\nlights: [" SUN("") "]"), 2, 0.04);
    CHECK_NEAR(flux_factor(device, "lights: [" SUN("blockers: {except: room}") "]"), 2, 0.04);
    CHECK_NEAR(flux_factor(device, "lights: [" SUN("shadow: false") "]"), 2, 0.04);
}

TEST(linking, the_light_cache_and_the_guide_keep_links)
{
    CHECK_NEAR(
        flux_factor(
            "cpu",
            "texels_per_unit: 40\nbounced: cached\nlights: [" SUN(
                "blockers: {except: room}") ", "
                                            "{type: point, position: [0, 0.5, 0], intensity: 900, receivers: {except: "
                                            "room}},"
                                            "{type: point, position: [0, 0.5, 0.1], intensity: 3.979, shadow: false}]"),
        3, 0.06); /* The second lamp gives 50 lumens. */
}

/* On an open floor, from the bright pixel of sky_with_a_sun(40, 8). */
static double lux_from_sun_pixel(void)
{
    double down = 8.5 / 32 * PI;
    return 4096 * (2 * PI / 64) * (PI / 32) * sin(down) * cos(down);
}

TEST_ON_DEVICES(linking, an_object_without_shadows_passes_only_the_brightest_of_a_sky)
{
    struct sketch sketch = open_floor(1);
    add_black(&sketch, "roof", shape_floor(100, 0.5f));
    const struct baked *baked = bake_sketch(
        &sketch, device,
        SMALL "probes: off\nobjects: [{match: roof, shadow: false, lightmap: false}]\nenvironment: {image: %s}",
        sky_with_a_sun(40, 8));
    double lux = lux_from_sun_pixel();
    CHECK_NEAR(baked_grey(baked, splat(0), UP), lux, 0.01 * lux);
}

TEST(linking, a_sky_is_whole_where_nothing_hides_it_and_a_plain_one_is_blocked)
{
    struct sketch sketch = roofed_floors(0);
    const struct baked *baked =
        bake_sketch(&sketch, "cpu", SMALL "objects: [{match: '*roof', shadow: false}]\nenvironment: {image: %s}",
                    sky_with_a_sun(40, 8));
    double lux = lux_from_sun_pixel() + PI / 4;
    CHECK_NEAR(baked_grey(baked, (vec3){1.5f, 0.5f, 0}, UP), lux, 0.005 * lux);
    sketch = roofed_floors(0);
    baked = bake_sketch(&sketch, "cpu", SMALL WHITE_SKY "objects: [{match: '*roof', shadow: false}]");
    CHECK(baked_grey(baked, LEFT, UP) < 0.15 * PI);
}

/* The lamp is so bright that the light tree seldom chooses the screen. */
TEST_ON_DEVICES(linking, lamps_and_emitters_shine_on_their_receivers_alone)
{
    struct sketch sketch = two_floors();
    add_screen(&sketch);
    const struct baked *baked =
        bake_sketch(&sketch, device,
                    SMALL "samples: 1024\nobjects: [{match: screen, receivers: {only: right}}]\n"
                          "probes: {positions: [[2, 1, 0]]}\n"
                          "lights: [{type: point, position: [0, 2.9, 0], intensity: 2e4, receivers: {only: [left], "
                          "except: [right]}}," SUN("receivers: {except: 'l*'}") "]");
    check_floors(baked, lux_from_point(LEFT, (vec3){0, 2.9f, 0}, 2e4), from_screen(RIGHT));
    CHECK_NEAR(baked_probe_irradiance(baked, 0, UP).x, 100 * 17.0 / 16, 2); /* Nine harmonics overshoot so. */
}

TEST(linking, light_is_not_stitched_across_the_edge_of_a_receiver)
{
    struct sketch sketch = two_floors();
    const struct baked *baked =
        bake_sketch(&sketch, "cpu", SMALL "denoise: filter\nlights: [" SUN("receivers: {except: right}") "]");
    CHECK_NEAR(baked_grey(baked, (vec3){-0.02f, 0, 0}, UP), 100, 1);
    CHECK_NEAR(baked_grey(baked, (vec3){0.02f, 0, 0}, UP), 0, 1);
}

/* A ceiling over a wide floor gets half of the floor's light, or none. */
TEST_ON_DEVICES(linking, only_receivers_bounce_a_lamp_s_light)
{
    for (int lit = 0; lit < 2; lit++) {
        struct sketch sketch = sketch_create();
        add_made_of(&sketch, shape_floor(40, 0), (struct sketch_material){"ground", .albedo = splat(0.5f)});
        add_black(&sketch, "ceiling", shape_flipped(shape_floor(1, 0.3f)));
        const struct baked *baked = bake_sketch(&sketch, device,
                                                SMALL "probes: off\nobjects: [{match: ground, lightmap: false}]\n"
                                                      "lights: [" SUN("shadow: false, receivers: {only: %s}") "]",
                                                lit ? "ground" : "ceiling");
        CHECK_NEAR(baked_grey(baked, (vec3){0, 0.3f, 0}, DOWN), 50 * lit, 0.5);
    }
}

TEST_ON_DEVICES(linking, each_light_has_its_own_blockers_and_a_mask_keeps_links)
{
    struct sketch sketch = roofed_floors(0.5f);
    add_screen(&sketch);
    const struct baked *baked = bake_sketch(
        &sketch, device,
        SMALL "bounces: 0\nsamples: 1024\nlayers: [shadowmask]\n"
              "objects: [{match: screen, blockers: {except: left roof}}]\n"
              "lights: [{type: point, position: [0, 2.9, 0], intensity: 90, blockers: {only: left roof}}," SUN(
                  "mixed: true, shadow: false, receivers: {except: right}") "]");
    check_floors(baked, from_screen(LEFT), from_screen(RIGHT) / 2 + lux_from_point(RIGHT, (vec3){0, 2.9f, 0}, 90));
    CHECK_NEAR(baked_look_up(baked, BAKED_SHADOWMASK, LEFT, UP).x, 1, 1e-4);
    CHECK_NEAR(baked_look_up(baked, BAKED_SHADOWMASK, RIGHT, UP).x, 0, 1e-4);
}

TEST_ON_DEVICES(linking, one_instance_of_a_shared_mesh_casts_no_shadow)
{
    struct sketch sketch = two_floors();
    int ball = sketch_mesh(&sketch, shape_sphere(0.6f, 32), sketch_material(&sketch, (struct sketch_material){0}));
    for (int i = 0; i < 600; i++)
        sketch_node(&sketch, ball, (struct sketch_node){"ball", .translation = {1.5, 1 + 2 * i, 0}});
    sketch_node(&sketch, ball, (struct sketch_node){"ball of mist", .translation = {-1.5, 1, 0}});
    const struct baked *baked =
        bake_sketch(&sketch, device,
                    SMALL "bounces: 0\nsamples: 16\nprobes: off\nlights: [" SUN(
                        "") "]\n"
                            "objects: [{match: 'ball*', lightmap: false}, {match: '*mist', shadow: false}]");
    REQUIRE(baked->bake.scene.instance_count == 601);
    check_floors(baked, 100, 0);
}

/* No photon leaves the globe of the second lamp, so only the search's shadow rays can show where its group reaches. */
TEST(linking, enclosed_lamps_reach_their_groups_texels_and_get_no_warning)
{
    struct sketch sketch = two_floors();
    add_black(&sketch, "globe", shape_moved(shape_sphere(0.2f, 8), LAMP));
    add_black(&sketch, "shade", shape_moved(shape_sphere(0.2f, 8), scaled(LAMP, 2)));
    const struct baked *baked =
        bake_sketch(&sketch, "cpu",
                    SMALL "objects: [{match: globe, shadow: false}]\n"
                          "lights: [{type: point, position: [0, 3, 0], intensity: 90, group: a},\n"
                          "{type: point, position: [0, 6, 0], intensity: 400, group: b, blockers: {except: shade}}]");
    double lux = lux_from_point(LEFT, LAMP, 90) + lux_from_point(LEFT, scaled(LAMP, 2), 400);
    check_floors(baked, lux, lux);
    CHECK(!info_warns(baked->info, "reaches nothing"));
}

TEST(linking, an_update_follows_each_change_of_links)
{
    static const struct {
        const char *keys;
        double left, right;
    } states[] = {{"lights: [" SUN("") "]", 0, 0},
                  {"lights: [" SUN("blockers: {only: left roof}") "]", 0, 100},
                  {"lights: [" SUN("blockers: {only: right roof}") "]", 100, 0},
                  {"lights: [" SUN("shadow: false, receivers: {only: right}") "]", 0, 100},
                  {"lights: [" SUN("") "]\nobjects: [{match: left roof, shadow: false}]", 100, 0},
                  {"lights: [" SUN("") "]", 0, 0}};
    struct sketch sketch = roofed_floors(0);
    const char *scene = test_scene(&sketch, "roofs.glb"), *archive = test_path("updated.h5");
    for (size_t i = 0; i < COUNT_OF(states); i++) {
        const char *job = test_job(scene, test_text(SMALL "samples: 16\n%s", states[i].keys));
        REQUIRE(CHECK_STATUS(RUN(LIGHTFARM, "bake", job, "-o", archive, "--device", "cpu", "--update"), 0));
        const struct baked *baked = baked_open(archive);
        CHECK(info_number(baked->info, "updates") == i);
        check_floors(baked, states[i].left, states[i].right);
    }
}
