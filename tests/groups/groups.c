/* Tests light groups and scenarios. */
#include "common/finish/sparse_lightmaps.h"
#include "coordinator/job/light_groups.h"
#include "tests/archive/tamper.h"
#include "tests/export/exported.h"
#include "tests/transport/known.h"

#define LAMP ((vec3){0.2f, 1, 0.1f})
#define OTHER_LAMP ((vec3){0, 1.2f, 0.5f})

/* Shows one group alone, or with NULL the sum of all. */
static void show_group(const struct baked *baked, const char *name)
{
    vec3 factors[MAX_GROUPS] = {0};
    if (name)
        factors[job_group_index(&baked->bake.job, name)] = splat(1);
    else
        job_scenario_factors(&baked->bake.job, NONE, factors);
    lightmaps_mix(&baked->bake.lightmaps, factors);
}

static const char *desk_job(const char *keys)
{
    struct sketch sketch = open_floor(2);
    add_made_of(&sketch, shape_flipped(shape_moved(shape_floor(0.4f, 1.5f), (vec3){-0.3f, 0, 0})),
                (struct sketch_material){"Screen", .emission = splat(50)});
    return test_job(test_scene(&sketch, "desk.glb"),
                    test_text("lights: [{type: point, position: [0.2, 1, 0.1], intensity: 10, group: desk},\n"
                              "         {type: point, position: [0, 1.2, 0.5], intensity: 3}]\n"
                              "materials: [{match: Screen, group: tv}]\nprobes: {positions: [[0.5, 0.5, 0.5]]}\n%s",
                              keys));
}

static double from_screen(vec3 point)
{
    return lux_from_panel(point, (vec3){-0.5f, 1.5f, -0.2f}, (vec3){-0.1f, 1.5f, 0.2f}, 50);
}

TEST_ON_DEVICES(groups, each_holds_its_own_light_and_the_lightmap_their_sum)
{
    const struct baked *baked = bake_job(desk_job(""), device);
    const char *const names[] = {NULL, "desk", "tv", "base"};
    for (size_t group = 0; group < COUNT_OF(names); group++) {
        if (group)
            show_group(baked, names[group]);
        for (int i = 0; i < 9; i++) {
            vec3 at = grid_point(i, 3, 0.8f);
            double lux[] = {0, lux_from_point(at, LAMP, 10), from_screen(at), lux_from_point(at, OTHER_LAMP, 3)};
            lux[0] = lux[1] + lux[2] + lux[3];
            CHECK_COLOUR(baked_rgb(baked, at, UP), splat(lux[group]), 0.03, 0);
        }
    }
    const vec3 *of_groups = baked->bake.group_harmonics;
    CHECK(of_groups[0].x > 0 && of_groups[PROBE_TERMS].x > of_groups[0].x && of_groups[2 * PROBE_TERMS].x > 0);
}

TEST(groups, a_new_scenario_traces_nothing)
{
    const char *archive = test_path("a.h5");
    CHECK_STATUS(BAKE(desk_job("scenarios: {evening: {tv: 0}}"), archive), 0);
    json_t *first = info_of(archive);
    CHECK_STATUS(BAKE(desk_job("scenarios: {film: {desk: [0.5, 0.2, 0], base: 0, tv: 2}, all: {}}"), archive), 0);
    const struct baked *baked = baked_open(archive);
    CHECK_SAME_DIGEST(baked->info, first);
    CHECK(info_number(first, "latest_rays") > 0 && !info_number(baked->info, "latest_rays"));
    vec3 at = {0.5f, 0, 0}, film = scaled((vec3){0.5f, 0.2f, 0}, lux_from_point(at, LAMP, 10));
    CHECK_COLOUR(baked_rgb(baked, at, UP), plus(film, splat(2 * from_screen(at))), 0.03, 0);

    struct exr_image screen = RENDER(baked, "--camera", "-0.3,0.5,0:-0.3,1.5,0:5", "--size", "4x4");
    CHECK_COLOUR(image_pixel(screen, 2, 2), splat(100), 1e-3, 0);
    screen = RENDER(baked, "--camera", "-0.3,0.5,0:-0.3,1.5,0:5", "--size", "4x4", "--scenario", "all");
    CHECK_COLOUR(image_pixel(screen, 2, 2), splat(50), 1e-3, 0);
    const struct command *unknown = RUN(LIGHTFARM, "render", archive, "--scenario", "noon");
    CHECK_STATUS(unknown, 2);
    CHECK_SAYS(unknown, "no scenario 'noon'; it has film, all");
}

TEST(groups, a_scenario_may_dim_a_bake_without_any)
{
    const char *archive = test_path("a.h5");
    CHECK_STATUS(BAKE(small_job("samples: 16"), archive), 0);
    const struct baked *full = baked_open(archive);
    CHECK_STATUS(BAKE(small_job("samples: 16\nscenarios: {dim: {base: 0.25}}"), archive), 0);
    const struct baked *dim = baked_open(archive);
    CHECK_SAME_DIGEST(dim->info, full->info);
    CHECK_COLOUR(baked_everywhere(dim).mean, scaled(baked_everywhere(full).mean, 0.25f), 1e-5, 0);
}

/* Closed rooms in a row, each with a lamp. They share one floor, and so one chart. */
static const struct baked *bake_row_of_rooms(int count, bool grouped)
{
    struct sketch sketch = sketch_create();
    int paint = sketch_material(&sketch, (struct sketch_material){.albedo = splat(0.5f)});
    const char *lights = "";
    sketch_add(&sketch, "floor", shape_quad((vec3){-2, 0.01f, 2}, (vec3){4.0f * count, 0, 0}, (vec3){0, 0, -4}), paint);
    for (int i = 0; i < count; i++) {
        sketch_add(&sketch, "room", shape_moved(shape_room(3), (vec3){4.0f * i, 0, 0}), paint);
        lights = test_text("%s\n- {type: point, position: [%d, 2, 0], intensity: 10, group: %s}", lights, 4 * i,
                           grouped ? test_text("room %d", i) : "base");
    }
    return bake_sketch(&sketch, "cpu", "texels_per_unit: 6\nsamples: 16\nbounces: 2\nlights:%s", lights);
}

TEST(groups, each_costs_space_and_samples_only_where_it_reaches)
{
    enum { ROOMS = 64 };
    const struct baked *whole = bake_row_of_rooms(ROOMS, false), *baked = bake_row_of_rooms(ROOMS, true);
    CHECK(info_number(baked->info, "group_texels") < 2 * info_number(baked->info, "texels"));
    CHECK_THAT(test_read(baked->archive).size < 3 * test_read(whole->archive).size, "%zu bytes against %zu",
               test_read(baked->archive).size, test_read(whole->archive).size);
    CHECK_COLOUR(baked_everywhere(baked).mean, baked_everywhere(whole).mean, 0.01, 0);
    float lit = baked_grey(baked, (vec3){29.3f, 0.01f, 0}, UP);
    show_group(baked, "room 7");
    CHECK(lit > 1 && baked_grey(baked, (vec3){29.3f, 0.01f, 0}, UP) == lit);
    CHECK(baked_grey(baked, (vec3){30.7f, 0.01f, 0}, UP) == 0
          && baked_grey(baked, (vec3){30.5f, 1, 0}, (vec3){1, 0, 0}) == 0);
}

static double miss_over_floor(const struct baked *baked, const struct baked *truth)
{
    double squares = 0;
    for (int i = 0; i < 100; i++) {
        vec3 at = grid_point(i, 10, 1.3f);
        squares += square(baked_grey(baked, at, UP) / baked_grey(truth, at, UP) - 1);
    }
    return sqrt(squares / 100);
}

static const struct baked *bake_room(const char *keys)
{
    struct sketch sketch = sketch_create();
    add_made_of(&sketch, shape_room(3), (struct sketch_material){.albedo = splat(0.7f)});
    return bake_sketch(&sketch, "cpu", "texels_per_unit: 4\n%s", keys);
}

#define CANDLE "{type: point, position: [0.6, 1, 0.6], intensity: 1"

TEST(groups, a_candle_beside_a_floodlight_is_as_clean_as_alone)
{
    const struct baked *truth = bake_room("samples: 2048\nseed: 5\nlights: [" CANDLE "}]");
    const struct baked *alone = bake_room("samples: 128\nlights: [" CANDLE "}]");
    const struct baked *both = bake_room("samples: 128\nlights: [" CANDLE
                                         ", group: candle}, {type: point, position: [0, 2.5, 0], intensity: 1e6}]");
    show_group(both, "candle");
    CHECK_NEAR(miss_over_floor(both, truth) / miss_over_floor(alone, truth), 1, 0.3);
}

TEST(groups, those_that_overlap_share_twice_the_samples)
{
    const char *lights = "";
    for (int i = 0; i < 8; i++)
        lights = test_text("%s\n- {type: point, position: [%g, 2, 0], intensity: 1, group: g%d}", lights, 0.02 * i, i);
    const struct baked *baked = bake_room(test_text("samples: 128\nlights:%s", lights));
    CHECK(baked_samples(baked, (vec3){0.5f, 0, 0.5f}, UP) == 256 && info_number(baked->info, "most_samples") == 32);
}

/* The lamp shines up into a trough that has no texels, and a beam of half a degree lands between any few points. */
TEST(groups, light_that_arrives_by_a_narrow_way_is_kept)
{
    const struct baked *bakes[2];
    for (int i = 0; i < 2; i++) {
        struct sketch sketch = sketch_create();
        int white = sketch_material(&sketch, (struct sketch_material){.albedo = splat(0.8f)});
        sketch_add(&sketch, "floor", shape_floor(6, 0), white);
        sketch_add(&sketch, "trough", shape_flipped(shape_floor(0.5f, 2)), white);
        bakes[i] =
            bake_sketch(&sketch, "cpu",
                        "texels_per_unit: 8\nobjects: [{match: trough, lightmap: false}]\nlights:\n"
                        "- {type: spot, position: [0, 1.8, 0], direction: [0, 1, 0], intensity: 1e4, group: %s}\n"
                        "- {type: spot, position: [2.3, 5, 1.1], direction: [0, -1, 0], outer_angle: 0.5,\n"
                        "   intensity: 1e8, group: %s}",
                        i ? "cove" : "base", i ? "beam" : "base");
    }
    CHECK_COLOUR(baked_everywhere(bakes[1]).mean, baked_everywhere(bakes[0]).mean, 0.05, 0);
    show_group(bakes[1], "beam");
    CHECK(baked_grey(bakes[1], (vec3){2.3f, 0, 1.1f}, UP) > 100);
}

TEST(groups, a_beam_through_a_hole_is_kept_beside_a_bright_lamp)
{
    struct sketch sketch = open_floor(4);
    for (int side = 0; side < 4; side++) {
        vec3 out = {side % 2 ? 0 : side - 1.0f, 0, side % 2 ? side - 2.0f : 0}, along = {out.z, 0, -out.x};
        add_black(&sketch, "Roof",
                  shape_quad(plus_scaled(plus_scaled(UP, out, 0.02f), along, -3), scaled(out, 3), scaled(along, 6)));
    }
    const struct baked *baked =
        bake_sketch(&sketch, "cpu",
                    "samples: 16\nobjects: [{match: Roof, lightmap: false}]\nscenarios: {out: {below: 0}}\nlights:\n"
                    "- {type: point, position: [0, 1.5, 0], intensity: 100, group: above}\n"
                    "- {type: point, position: [1, 0.5, 0], intensity: 1000, group: below}");
    CHECK(baked_grey(baked, (vec3){0, 0, 0}, UP) > 20);
}

TEST(groups, a_chart_that_a_group_does_not_reach_is_black_up_to_its_edges)
{
    struct sketch sketch = sketch_create();
    for (int i = 0; i < 2; i++)
        add_made_of(&sketch, shape_moved(shape_room(2.4f), (vec3){2.5f * (float)i, 0, 0}),
                    (struct sketch_material){.albedo = splat(0.6f)});
    const struct baked *baked = bake_sketch(
        &sketch, "cpu",
        "texels_per_unit: 8\nsamples: 16\nlights: [{type: point, position: [2.5, 1, 0], intensity: 9, group: lamp}]");
    CHECK(info_number(baked->info, "group_texels") < 0.6 * info_number(baked->info, "texels"));
    for (int i = 0; i < 6 * 25; i++) {
        int axis = i / 50;
        float side = i / 25 % 2 ? 1 : -1, at[3], normal[3] = {0};
        vec3 within = {(float)(i % 5) / 2 - 1, 0, (float)(i % 25 - i % 5) / 10 - 1};
        at[axis] = -1.2f * side, at[(axis + 1) % 3] = 1.199f * within.x, at[(axis + 2) % 3] = 1.199f * within.z;
        normal[axis] = side;
        CHECK(baked_grey(baked, (vec3){at[0], at[1] + 1.2f, at[2]}, (vec3){normal[0], normal[1], normal[2]}) == 0);
    }
}

TEST(groups, the_layers_are_those_of_one_bake)
{
    const struct baked *bakes[2];
    for (int i = 0; i < 2; i++)
        bakes[i] =
            bake_job(small_job(test_text("layers: [directional, shadowmask, occlusion]\nlights:\n"
                                         "- {type: sun, direction: [1, -1, 0], intensity: 5, mixed: true, group: %s}\n"
                                         "- {type: point, position: [0, 1, 0.8], intensity: 5, group: %s}",
                                         i ? "sun" : "base", i ? "lamp" : "base")),
                     "cpu");
    for (int i = 0; i < 16; i++)
        for (enum baked_image image = BAKED_DIRECTIONAL_X; image <= BAKED_OCCLUSION; image++) {
            vec3 at = grid_point(i, 4, 0.9f);
            double slack = image < BAKED_SHADOWMASK ? 0.08 * baked_grey(bakes[0], at, UP) + 0.01 : 0.08;
            CHECK_COLOUR(xyz(baked_look_up(bakes[1], image, at, UP)), xyz(baked_look_up(bakes[0], image, at, UP)), 0,
                         slack);
        }
}

#define TWO_GROUPS "bounced: cached\nenvironment: {color: 1, group: sky}\nprobes: {spacing: 0.9}\nlayers: [occlusion]\n"

TEST(groups, ranks_and_more_samples_change_no_bit)
{
    const char *job = small_job(TWO_GROUPS "samples: 256"), *archive = test_path("a.h5");
    const struct baked *wanted = bake_job(job, "cpu");
    CHECK_STATUS(BAKE(job, archive, "--set", "samples=40"), 0);
    CHECK_STATUS(RUN(MPIRUN("3"), BAKE_WORDS(job, archive)), 0);
    CHECK_SAME_DIGEST(info_of(archive), wanted->info);
    CHECK(same_irradiance(baked_open(archive), wanted));
    tamper_drop_lightmaps(archive);
    CHECK(same_irradiance(baked_open(archive), wanted));
}

TEST(groups, a_stop_in_any_of_them_changes_no_bit)
{
    const char *job = small_job(TWO_GROUPS "samples: 4096"), *archive = test_path("a.h5");
    int runs = 1;
    while (BAKE(job, archive, "--time-limit", test_text("%gs", 0.25 + 0.05 * runs), "--threads", "1")->status
           == STOPPED)
        runs++;
    CHECK(runs > 1);
    CHECK_SAME_DIGEST(info_of(archive), undisturbed_info(job));
}

TEST(groups, every_scenario_can_be_exported_over_one_scene)
{
    const struct baked *baked =
        bake_job(desk_job("samples: 16\nscenarios: {day: {}, night: {base: 0, desk: 0}}"), "cpu");
    const struct exported *all = EXPORT(baked, "all", "--target", "godot", "--scenarios");
    const struct exported *night = EXPORT(baked, "night", "--target", "godot", "--scenario", "night");
    CHECK(file_holds(test_path("all/scenarios/night/lightmap_0000.exr"),
                     test_read(test_path("night/lightmap_0000.exr"))));
    CHECK(file_holds(test_path("all/scenarios/night/probes.json"), test_read(test_path("night/probes.json"))));
    CHECK(file_holds(test_path("all/scenarios/day/lightmap_0000.exr"), test_read(test_path("all/lightmap_0000.exr"))));
    CHECK(NUMBER_AT(all->manifest, "scenarios/1/exposure") == NUMBER_AT(night->manifest, "exposure"));
    CHECK(test_exists(test_path("all/scenarios/night/lightmaps.gd"))
          && !test_exists(test_path("all/scenarios/night/scene.glb")));
    CHECK_SAYS(RUN(LIGHTFARM, "export", baked->archive, "-o", test_path("x"), "--target", "godot", "--groups"),
               "--scenarios");
}
