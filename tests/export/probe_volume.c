/* Tests `probes: auto` and `measure`. */
#include "tests/export/exported.h"
#include "tests/transport/known.h"

static const struct command *measure_text(const struct baked *baked, const char *lines)
{
    return RUN("sh", "-c", "printf %s \"$2\" | \"$0\" measure \"$1\"", LIGHTFARM, baked->archive, lines);
}

/* Checks the green lux at a grid of points about a centre. */
static void check_grid(const struct baked *baked, vec3 centre, float reach, vec3 normal, double wanted,
                       double tolerance)
{
    enum { SIDE = 7 };
    const char *lines = "";
    for (int i = 0; i < SIDE * SIDE; i++) {
        vec3 at = plus_scaled(centre, (vec3){i % SIDE / 3.0f - 1, 0, (i - i % SIDE) / 21.0f - 1}, reach);
        lines = test_text("%s%g %g %g %g %g %g\n", lines, at.x, at.y, at.z, normal.x, normal.y, normal.z);
    }
    const struct command *measured = measure_text(baked, lines);
    REQUIRE(CHECK_STATUS(measured, 0));
    char *at = measured->out;
    for (int i = 0; i < 3 * SIDE * SIDE; i++)
        CHECK_NEAR(strtod(at, &at), wanted, tolerance);
    CHECK(at[0] == '\n' && !at[1]);
}

TEST(probe_volume, light_stops_at_walls_and_floors_wherever_they_lie)
{
    for (int i = 0; i < 4; i++) {
        vec3 shift = scaled((vec3){0.27f, 0.21f, 0.13f}, (float)i), beside = plus(shift, (vec3){4.1f, 0, 0}),
             over = plus(shift, (vec3){0, 4.1f, 0});
        struct sketch sketch = sketch_create();
        add_made_of(&sketch, shape_moved(shape_room(4), shift), (struct sketch_material){.emission = splat(1)});
        add_black(&sketch, "Beside", shape_moved(shape_room(4), beside));
        add_black(&sketch, "Over", shape_moved(shape_room(4), over));
        add_black(&sketch, "Far", shape_moved(shape_floor(1, 0), (vec3){-5 - 0.4f * (float)i, -0.3f * (float)i, 0}));
        const struct baked *baked = bake_sketch(&sketch, "cpu", "texels_per_unit: 2\nsamples: 256\nprobes: auto");
        check_grid(baked, plus(shift, (vec3){0, 3.85f, 0}), 1.85f, (vec3){1, 0, 0}, PI, 0.15);
        check_grid(baked, plus(beside, UP), 1.85f, (vec3){-1, 0, 0}, 0, 0);
        check_grid(baked, plus(over, (vec3){0, 0.15f, 0}), 1.85f, scaled(UP, -1), 0, 0);
    }
}

TEST(probe_volume, is_fine_under_a_roof_and_coarse_on_open_ground)
{
    struct sketch sketch = sketch_create();
    add_black(&sketch, "Ground", shape_floor(200, 0));
    add_black(&sketch, "Roof", shape_box((vec3){-3, 2.4f, -3}, (vec3){3, 2.5f, 3}));
    const struct baked *baked = bake_sketch(&sketch, "cpu", "texels_per_unit: 0.25\nsamples: 16\nprobes: auto\n" NOON);
    CHECK(info_number(baked->info, "probes") < 10000);
    check_grid(baked, UP, 1.5f, UP, 0, 1);
    check_grid(baked, (vec3){50, 0.02f, 50}, 40, UP, 95, 3); /* Deringing takes 5% of a lone sun. */
}

TEST(probe_volume, lights_what_has_no_lightmap_in_pictures)
{
    struct sketch sketch = sketch_create();
    add_made_of(&sketch, shape_moved(shape_room(4), (vec3){4.1f, 0, 0}),
                (struct sketch_material){.emission = splat(1)});
    add_black(&sketch, "Room", shape_room(4));
    int white = sketch_material(&sketch, (struct sketch_material){.albedo = splat(1)});
    sketch_add(&sketch, "Rod", shape_box((vec3){1, 1, -0.02f}, (vec3){3, 1.04f, 0.02f}), white);
    const struct baked *baked = bake_sketch(
        &sketch, "cpu", "texels_per_unit: 2\nsamples: 256\nprobes: auto\nobjects: [{match: Rod, lightmap: false}]");
    struct exr_image dark = RENDER(baked, "--camera", "1.7,1.02,1:1.7,1.02,0:1", "--size", "4x4", "--mode", "lighting");
    CHECK(largest(image_pixel(dark, 2, 2)) < 0.01f);
    struct exr_image lit = RENDER(baked, "--camera", "2.5,1.02,1:2.5,1.02,0:1", "--size", "4x4", "--mode", "lighting");
    CHECK_COLOUR(image_pixel(lit, 2, 2), splat(1), 0.05, 0);
}

TEST(probe_volume, measure_takes_any_probes_and_refuses_bad_lines)
{
    struct sketch sketch = open_floor(2);
    const struct baked *baked = bake_sketch(&sketch, "cpu", "samples: 16\nprobes: {spacing: 0.5}\n" NOON);
    check_grid(baked, (vec3){0, 0.3f, 0}, 0.5f, scaled(UP, 7), baked_probe_irradiance(baked, 5, UP).y, 12);
    CHECK_STATUS(measure_text(baked, "\r\n0 1 0 0 1 0\r\n"), 0);
    const char *const faulty[] = {"0 1 0", "0 1 0 0 0 0", "0,1,0,0,1,0", "0 1 0 0 1 0 7", "nan 1 0 0 1 0"};
    for (size_t i = 0; i < COUNT_OF(faulty); i++) {
        const struct command *refused = measure_text(baked, test_text("0 1 0 0 1 0\n%s\n", faulty[i]));
        CHECK_STATUS(refused, 2);
        CHECK_SAYS(refused, "line 2");
    }
    sketch = open_floor(2);
    CHECK_SAYS(measure_text(bake_sketch(&sketch, "cpu", "samples: 1"), ""), "has no probes");
}

static const char *yard_job(const char *keys)
{
    struct sketch sketch = open_floor(4);
    add_black(&sketch, "Prop", shape_box(splat(0.5f), splat(1)));
    return test_job(test_scene(&sketch, "yard.glb"), test_text("samples: 4\n" NOON "\n%s", keys));
}

static double probe_count_of(const char *keys)
{
    return info_number(bake_job(yard_job(keys), "cpu")->info, "probes");
}

TEST(probe_volume, is_the_default_where_something_has_no_lightmap)
{
    CHECK(probe_count_of("") == 0);
    CHECK(probe_count_of("objects: [{match: Prop, lightmap: false}]") > 8);
    CHECK(probe_count_of("objects: [{match: Prop, bake: false}]") > 8);
    CHECK(probe_count_of("objects: [{match: Prop, bake: false}]\nprobes: off") == 0);
    CHECK(probe_count_of("objects: [{match: Prop, bake: false}]\nprobes: {positions: [[0, 1, 0]]}") == 1);
}

TEST(probe_volume, a_resumed_archive_keeps_the_probes_that_it_has)
{
    const char *job = yard_job("objects: [{match: Prop, lightmap: false}]");
    for (int with = 0; with < 2; with++) {
        const char *archive = test_path(with ? "with.h5" : "without.h5");
        CHECK_STATUS(RUN(LIGHTFARM, "bake", job, "-o", archive, "--set", with ? "probes=null" : "probes=off"), 0);
        CHECK_SAYS(RUN(LIGHTFARM, "bake", job, "-o", archive, "--set", "samples=8"), "resuming");
        CHECK((info_number(baked_open(archive)->info, "probes") > 0) == with);
    }
}
