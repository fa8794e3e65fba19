/* Tests `bake --update`. */
#include <stdio.h>

#include "tests/archive/tamper.h"
#include "tests/transport/known.h"

enum { ROOMS = 8 };

/* What may differ in the first of a row of closed rooms, each of which has a lamp and a crate. */
struct first_room {
    float crate, lamp, darkening, glow;
    bool has_cabinet, lacks_crate;
};

static const char *rooms_job(struct first_room first, const char *keys)
{
    static unsigned saved;
    struct sketch sketch = sketch_create();
    int grey = sketch_material(&sketch, (struct sketch_material){.albedo = splat(0.5f)});
    int crate = sketch_mesh(&sketch, shape_box((vec3){-0.3f, 0, -0.3f}, (vec3){0.3f, 0.8f, 0.3f}), grey);
    if (first.has_cabinet)
        sketch_add(&sketch, "Cabinet", shape_box((vec3){0.6f, 0, 0.6f}, (vec3){1.2f, 1.1f, 1.2f}), grey);
    for (int i = 0; i < ROOMS; i++, first = (struct first_room){0}) {
        float x = 3.5f * (float)i;
        add_made_of(&sketch, shape_moved(shape_room(3), (vec3){x, 0, 0}),
                    (struct sketch_material){.albedo = splat(0.6f - first.darkening), .emission = splat(first.glow)});
        if (!first.lacks_crate)
            sketch_node(&sketch, crate, (struct sketch_node){"Crate", .translation = {x - 0.8 + first.crate, 0, -0.8}});
        sketch_light(&sketch, (struct sketch_light){"point", 100, .position = {x + first.lamp, 2.5f, 0.3f}});
    }
    return test_job(test_scene(&sketch, test_text("rooms%u.glb", ++saved)), test_text("texels_per_unit: 4\n%s", keys));
}

static const struct baked *update(const char *job, const char *archive, const char *device)
{
    REQUIRE(CHECK_STATUS(RUN(LIGHTFARM, "bake", job, "-o", archive, "--device", device, "--update"), 0));
    return baked_open(archive);
}

/* Over the first room's floor, where no box stands in any state. */
static void check_first_room(const struct baked *baked, const struct baked *fresh)
{
    double got = 0, wanted = 0, worst = 0;
    for (int i = 0; i < 144; i++) {
        vec3 at = grid_point(i, 12, 1.3f);
        if (at.z < -0.2f || (at.x > 0.3f && at.z > 0.3f))
            continue;
        got += baked_grey(baked, at, UP), wanted += baked_grey(fresh, at, UP);
        worst = fmax(worst, fabsf(baked_grey(baked, at, UP) / baked_grey(fresh, at, UP) - 1));
    }
    CHECK_NEAR(got / wanted, 1, 0.01);
    CHECK_THAT(worst < 0.15, "a point differs by %.0f%%", 100 * worst);
}

/* Equal light at equal points also shows that the charts have kept their places. */
static void check_other_rooms(const struct baked *baked, const struct baked *before)
{
    for (int i = 9; i < 9 * ROOMS; i++) {
        vec3 at = plus(grid_point(i % 9, 3, 1.37f), (vec3){3.5f * (float)(i - i % 9) / 9, 0, 0});
        CHECK_NEAR(baked_grey(baked, at, UP), baked_grey(before, at, UP), 1e-3);
    }
}

static const struct baked *check_edit(struct first_room edited, const char *keys, const char *device)
{
    const char *archive = test_path("a.h5"), *job = rooms_job(edited, keys);
    const struct baked *before = update(rooms_job((struct first_room){0}, keys), archive, device);
    const struct baked *after = update(job, archive, device), *fresh = bake_job(job, "cpu");
    CHECK(info_number(before->info, "updates") == 0 && info_number(after->info, "updates") == 1);
    check_first_room(after, fresh);
    check_other_rooms(after, before);
    CHECK(info_number(after->info, "latest_rays") < 0.25 * info_number(fresh->info, "latest_rays"));
    CHECK(!test_exists(test_path("a.previous.h5")) && !litter_is_left());
    return after;
}

TEST_ON_DEVICES(update, a_moved_crate_leaves_no_shadow)
{
    const struct baked *baked = check_edit((struct first_room){.crate = 1.4f}, "", device);
    CHECK(baked_grey(baked, (vec3){-0.8f, 0, -0.8f}, UP) > 15 && baked_grey(baked, (vec3){0.6f, 0.8f, -0.8f}, UP) > 15);
    CHECK(baked->bake.lightmaps.page_count == 1);
}

TEST(update, a_new_object_gets_texels)
{
    const struct baked *baked = check_edit((struct first_room){.has_cabinet = true}, "bounced: traced", "cpu");
    CHECK(baked_grey(baked, (vec3){0.9f, 1.1f, 0.9f}, UP) > 15);
}

TEST(update, a_repainted_room_is_traced_again)
{
    check_edit((struct first_room){.darkening = 0.3f, .lacks_crate = true}, "", "cpu");
}

TEST(update, a_moved_lamp_and_a_new_emitter_change_their_room_alone)
{
    check_edit((struct first_room){.lamp = 0.14f, .glow = 2}, "", "cpu");
}

static const char *lamp_job(double x)
{
    return small_job(test_text("layers: [occlusion]\nenvironment: {color: 1, group: sky}\nprobes: {spacing: 0.9}\n"
                               "lights: [{type: point, position: [%g, 1, 0], intensity: 5, group: lamp}]",
                               x));
}

TEST(update, only_the_group_that_changed_is_traced)
{
    const char *archive = test_path("a.h5");
    const struct baked *before = update(lamp_job(0), archive, "cpu");
    const struct baked *after = update(lamp_job(0.5), archive, "cpu");
    const struct baked *fresh = bake_job(lamp_job(0.5), "cpu");
    CHECK_COLOUR(baked_rgb(after, (vec3){0.9f, 0, 0}, UP), baked_rgb(fresh, (vec3){0.9f, 0, 0}, UP), 0.03, 0);
    CHECK(baked_grey(after, (vec3){0.9f, 0, 0}, UP) > 1.1 * baked_grey(before, (vec3){0.9f, 0, 0}, UP));
    CHECK(latest_paths(after->info) < 0.55 * latest_paths(fresh->info));
}

/* No step changes the light by as much as an update tolerates. */
TEST(update, small_edits_do_not_build_up)
{
    const char *archive = test_path("a.h5"), *job = NULL;
    const struct baked *baked = NULL;
    for (int i = 0; i <= 25; i++) {
        job = small_job(test_text("samples: 64\nenvironment: {color: %g}", 100 + 0.3 * i));
        baked = update(job, archive, "cpu");
    }
    CHECK_COLOUR(baked_everywhere(baked).mean, baked_everywhere(bake_job(job, "cpu")).mean, 0.008, 0);
}

TEST(update, a_far_shadow_is_found)
{
    const char *archive = test_path("a.h5");
    const struct baked *baked = NULL;
    for (int i = 0; i < 2; i++) {
        struct sketch sketch = open_floor(8);
        add_black(&sketch, "Kite", shape_moved(shape_box(splat(0), splat(0.4f)), (vec3){-50 + 2.0f * (float)i, 50, 0}));
        baked =
            update(test_job(test_scene(&sketch, "kite.glb"), "texels_per_unit: 8\nsamples: 16\nlights: [{type: sun, "
                                                             "direction: [1, -1, 0], intensity: 10, angle: 0}]"),
                   archive, "cpu");
    }
    CHECK_NEAR(baked_grey(baked, (vec3){0.4f, 0, 0.2f}, UP), 10 * M_SQRT1_2, 0.01);
    CHECK(baked_grey(baked, (vec3){2.4f, 0, 0.2f}, UP) == 0);
    CHECK(latest_paths(baked->info) < 0.5 * info_number(baked->info, "paths"));
}

/* A narrow spot on a card gives the room a third of its light, and few of the room's paths hit the card. */
TEST(update, a_small_bright_surface_changes_the_whole_room)
{
    for (int has_lightmap = 0; has_lightmap < 2; has_lightmap++) {
        const struct baked *baked = NULL;
        const char *job = NULL;
        for (int i = 0; i < 2; i++) {
            struct sketch sketch = sketch_create();
            add_made_of(&sketch, shape_room(3), (struct sketch_material){.albedo = splat(0.5f)});
            add_made_of(&sketch, shape_floor(0.04f, 0.9f),
                        (struct sketch_material){"Card", .albedo = splat(i ? 0.05f : 0.9f)});
            job = test_job(test_scene(&sketch, "card.glb"),
                           test_text("texels_per_unit: 8\nobjects: [{material: Card, lightmap: %s}]\nlights: [{type: "
                                     "point, position: [1, 2, 1], intensity: 20},\n"
                                     "  {type: spot, position: [0, 1, 0], direction: [0, -1, 0], intensity: 5000, "
                                     "inner_angle: 6, outer_angle: 7}]",
                                     has_lightmap ? "true" : "false"));
            baked = update(job, test_path(has_lightmap ? "a.h5" : "b.h5"), "cpu");
        }
        CHECK_COLOUR(baked_everywhere(baked).mean, baked_everywhere(bake_job(job, "cpu")).mean, 0.015, 0);
    }
}

/* Two rooms, with a hole of 10 cm between them. */
static const char *rooms_with_a_hole(float left_albedo)
{
    static uint32_t pixels[31 * 31];
    for (size_t i = 0; i < COUNT_OF(pixels); i++)
        pixels[i] = i == COUNT_OF(pixels) / 2 ? 0 : 0xffffffff;
    struct sketch sketch = sketch_create();
    for (int side = -1; side <= 1; side += 2) {
        struct shape room = shape_moved(shape_room(3), (vec3){1.51f * (float)side, 0, 0});
        for (size_t i = 0; i < room.corner_count; i++)
            room.corners[i].uv = room.corners[i].normal.x * (float)side > 0 ? room.corners[i].uv : (vec2){0, 0};
        add_made_of(&sketch, room,
                    (struct sketch_material){.albedo = splat(side < 0 ? left_albedo : 0.5f),
                                             .alpha_mode = "MASK",
                                             .alpha = 1,
                                             .texture = {31, 31, pixels}});
    }
    return test_scene(&sketch, "rooms.glb");
}

static double right_floor_light(const struct baked *baked)
{
    double sum = 0;
    for (int i = 0; i < 144; i++)
        sum += baked_grey(baked, plus(grid_point(i, 12, 1.3f), (vec3){1.5f, 0, 0}), UP);
    return sum;
}

/* The dark room has only bounced light from the bright one, which the paint changes by less than it has. */
TEST(update, a_dark_room_follows_the_paint_of_a_bright_one)
{
    const struct baked *baked[2];
    const char *job = NULL;
    for (int i = 0; i < 2; i++) {
        job = test_job(
            rooms_with_a_hole(i ? 0.4f : 0.5f),
            "texels_per_unit: 4\nsamples: 512\nlights: [{type: spot, position: [-1.5, 2, 0], direction: [-1, 0, 0], "
            "outer_angle: 80, intensity: 1000}]");
        baked[i] = update(job, test_path("a.h5"), "cpu");
    }
    double wanted = right_floor_light(bake_job(job, "cpu"));
    CHECK(wanted > 0 && right_floor_light(baked[0]) > 1.3 * wanted);
    CHECK_NEAR(right_floor_light(baked[1]) / wanted, 1, 0.08);
}

/* The beam is a tiny part of the lamp's light, and the trial paths do find the room's own lamp. */
TEST(update, a_beam_from_next_door_takes_its_bounces_with_it)
{
    const char *scene = rooms_with_a_hole(0.5f), *job = NULL;
    const struct baked *baked = NULL;
    for (int i = 0; i < 2; i++) {
        job = test_job(scene,
                       test_text("texels_per_unit: 8\nlights: [{type: point, position: [1.5, 2, 0], intensity: 0.3},\n"
                                 "  {type: point, position: [-2.5, 1.5, 0], intensity: %d}]",
                                 i ? 0 : 1000));
        baked = update(job, test_path("a.h5"), "cpu");
    }
    const struct baked *fresh = bake_job(job, "cpu");
    for (int i = 0; i < 9; i++) {
        vec3 at = plus(grid_point(i, 3, 1.2f), (vec3){1.5f, 0, 0});
        CHECK_NEAR(baked_grey(baked, at, UP) / baked_grey(fresh, at, UP), 1, 0.06);
    }
}

/* Few paths find the hole, and no texel outside could show the lid's shadow. */
TEST(update, a_lid_over_a_small_skylight_changes_the_room)
{
    const char *archive = test_path("a.h5");
    static uint32_t pixels[51 * 51];
    for (size_t i = 0; i < COUNT_OF(pixels); i++)
        pixels[i] = i == COUNT_OF(pixels) / 2 ? 0 : 0xffffffff;
    const float lid_heights[] = {0, 3, 0, 3.3f, 0};
    for (size_t i = 0; i < COUNT_OF(lid_heights); i++) {
        struct sketch sketch = sketch_create();
        struct shape room = shape_room(3);
        for (size_t corner = 0; corner < room.corner_count; corner++)
            room.corners[corner].uv = room.corners[corner].normal.y < 0 ? room.corners[corner].uv : (vec2){0, 0};
        add_made_of(&sketch, room,
                    (struct sketch_material){
                        .albedo = splat(0.5f), .alpha_mode = "MASK", .alpha = 1, .texture = {51, 51, pixels}});
        if (lid_heights[i])
            add_black(&sketch, "Lid", shape_box((vec3){-0.3f, lid_heights[i], -0.3f}, (vec3){0.3f, 3.4f, 0.3f}));
        const char *job = test_job(test_scene(&sketch, "skylight.glb"),
                                   test_text("texels_per_unit: 8\nsamples: 128\nenvironment: {color: 1000}\n%s",
                                             lid_heights[i] ? "objects: [{match: Lid, lightmap: false}]" : ""));
        vec3 fresh = baked_everywhere(bake_job(job, "cpu")).mean;
        CHECK(lid_heights[i] || fresh.x > 0.1f);
        CHECK_COLOUR(baked_everywhere(update(job, archive, "cpu")).mean, fresh, 0.1, 0.005);
    }
}

TEST(update, an_uncovered_floor_gets_its_texels)
{
    const struct baked *baked = NULL;
    for (int i = 0; i < 2; i++) {
        struct sketch sketch = open_floor(4);
        add_black(&sketch, "Table", shape_box((vec3){-0.5f, 0.7f, -0.5f}, (vec3){0.5f, 0.8f, 0.5f}));
        if (!i)
            add_black(&sketch, "Carpet", shape_box((vec3){-2.1f, -0.01f, -2.1f}, (vec3){2.1f, 0.02f, 2.1f}));
        baked = update(test_job(test_scene(&sketch, "table.glb"), "texels_per_unit: 8\nsamples: 16\n" NOON),
                       test_path("a.h5"), "cpu");
    }
    CHECK(baked_grey(baked, (vec3){0.25f, 0, 0}, UP) == 0 && baked_grey(baked, (vec3){0.75f, 0, 0}, UP) > 99);
}

/* A house of single walls has a rug at one end, and at the other a wall of tiles unless that is open. The cellar is
 * there so that enough of the scene is hidden. */
static const char *tiled_house_job(bool is_open)
{
    struct sketch sketch = open_floor(8);
    struct shape house = shape_quad((vec3){-3, 2.5f, -2}, (vec3){0, 0, 4}, (vec3){6, 0, 0});
    shape_add(&house, shape_quad((vec3){-3, -0.1f, 2}, (vec3){6, 0, 0}, (vec3){0, 2.6f, 0}));
    shape_add(&house, shape_quad((vec3){3, -0.1f, -2}, (vec3){-6, 0, 0}, (vec3){0, 2.6f, 0}));
    shape_add(&house, shape_quad((vec3){-3, -0.1f, -2}, (vec3){0, 0, 4}, (vec3){0, 2.6f, 0}));
    add_black(&sketch, "House", house);
    add_black(&sketch, "Rug", shape_moved(shape_floor(1.8f, 0.02f), (vec3){-2, 0, 0}));
    add_black(&sketch, "Rock", shape_box((vec3){-2, 0, 26}, (vec3){2, 3, 30}));
    add_black(&sketch, "Cellar", shape_box((vec3){-1.7f, 0.2f, 26.2f}, (vec3){1.7f, 2.8f, 29.8f}));
    for (int row = 0; !is_open && row < 13; row++)
        for (int column = 0; column < 20; column++)
            add_black(
                &sketch, "Tile",
                shape_quad((vec3){3, -0.1f + 0.2f * row, 2 - 0.2f * column}, (vec3){0, 0, -0.2f}, (vec3){0, 0.2f, 0}));
    return test_job(test_scene(&sketch, "house.glb"),
                    "texels_per_unit: 8\nsamples: 16\n"
                    "lights: [{type: sun, direction: [-1, -0.5, 0], intensity: 100, angle: 0}]");
}

/* The roof's shadow ends in the middle of the rug. */
TEST(update, small_objects_uncover_far_faces_together)
{
    update(tiled_house_job(false), test_path("a.h5"), "cpu");
    const struct baked *baked = update(tiled_house_job(true), test_path("a.h5"), "cpu");
    CHECK(baked_grey(baked, (vec3){-2.5f, 0.02f, 0}, UP) == 0 && baked_grey(baked, (vec3){-1.5f, 0.02f, 0}, UP) > 44);
}

/* The house hides only a part of each of the floor's two triangles. */
TEST(update, an_uncovered_part_of_a_triangle_gets_its_texels)
{
    const struct baked *baked = NULL;
    for (int i = 0; i < 2; i++) {
        struct sketch sketch = open_floor(12);
        add_black(&sketch, "Table", shape_box((vec3){-0.5f, 3.7f, -0.5f}, (vec3){0.5f, 3.8f, 0.5f}));
        if (!i)
            add_black(&sketch, "House", shape_box((vec3){-4, -0.1f, -4}, (vec3){4, 3, 4}));
        baked = update(test_job(test_scene(&sketch, "house.glb"),
                                "texels_per_unit: default\nlightmap_size: 192\nsamples: 16\nbounces: 0\n" NOON),
                       test_path("a.h5"), "cpu");
    }
    CHECK(baked_grey(baked, (vec3){0.25f, 0, 0}, UP) == 0 && baked_grey(baked, (vec3){0.75f, 0, 0}, UP) > 99);
}

TEST(update, an_archive_that_gives_no_light_is_set_aside)
{
    const char *archive = test_path("a.h5");
    update(small_job("samples: 16"), archive, "cpu");
    struct bytes finished = test_read(archive);
    CHECK_SAYS(BAKE(small_job("samples: 16\nbounces: 1"), archive, "--update"), "all light is traced again");
    CHECK(file_holds(test_path("a.previous.h5"), finished));
}

TEST(update, damaged_sums_are_refused_and_left_alone)
{
    const char *archive = test_path("a.h5");
    update(small_job("samples: 16"), archive, "cpu");
    hid_t file = tamper_open(archive), sums = H5Dopen(file, "texels/whole", H5P_DEFAULT);
    haddr_t address = 0;
    REQUIRE(H5Dget_chunk_info_by_coord(sums, (hsize_t[]){0, 0, 0}, &(unsigned){0}, &address, &(hsize_t){0}) >= 0);
    H5Dclose(sums);
    H5Fclose(file);
    struct bytes damaged = test_read(archive);
    ((uint8_t *)damaged.data)[address] ^= 1;
    archive = copy_of(damaged, "damaged.h5");
    const struct command *refused = BAKE(small_job("samples: 16\nenvironment: {color: 2}"), archive, "--update");
    CHECK_STATUS(refused, 2);
    CHECK_SAYS(refused, "damaged");
    CHECK(file_holds(archive, damaged));
}

TEST(update, ranks_and_stops_change_no_bit)
{
    const char *job = rooms_job((struct first_room){.crate = 1, .lamp = 0.3f}, "samples: 128");
    const char *archive = bake_job(rooms_job((struct first_room){0}, "samples: 128"), "cpu")->archive;
    const char *shared = copy_of(test_read(archive), "shared.h5"), *stopped = copy_of(test_read(archive), "stopped.h5");
    const struct baked *wanted = update(job, archive, "cpu");
    CHECK_STATUS(RUN(MPIRUN("3"), BAKE_WORDS(job, shared, "--update")), 0);
    CHECK_SAME_DIGEST(info_of(shared), wanted->info);
    CHECK_STATUS(BAKE(job, stopped, "--update", "--time-limit", "0.01s"), STOPPED);
    const struct baked *resumed = update(job, stopped, "cpu");
    CHECK_SAME_DIGEST(resumed->info, wanted->info);
    CHECK(same_irradiance(resumed, wanted) && info_number(resumed->info, "updates") == 1);
}

/* With a viewer, no page is finished early, and the pages are not traced one after another. */
TEST(update, finishing_beside_a_device_changes_no_bit)
{
    const char *keys =
        "samples: 128\nlightmap_size: 16\ndenoise: filter\nviews: [{position: [0, 2, 2], target: [0, 0, 0]}]";
    const char *beside = bake_job(small_job(keys), "cpu")->archive, *after = copy_of(test_read(beside), "after.h5");
    const char *job = small_job(
        test_text("%s\nlights: [{type: spot, position: [0.8, 0.3, 0.8], direction: [0, -1, 0], intensity: 1}]", keys));
    const struct baked *found = update(job, beside, "opencl");
    CHECK_SAYS(RUN(LIGHTFARM, "bake", job, "-o", after, "--device", "opencl", "--update", "--serve", "0"),
               "keep their light");
    CHECK_SAME_DIGEST(found->info, info_of(after));
    CHECK(found->bake.lightmaps.page_count >= 4 && same_irradiance(found, baked_open(after)));
}

TEST(update, a_bake_without_the_flag_is_fresh)
{
    const char *archive = test_path("a.h5"), *job = small_job("samples: 16\nenvironment: {color: 1}");
    update(small_job("samples: 16"), archive, "cpu");
    update(job, archive, "cpu");
    CHECK_SAYS(RUN(LIGHTFARM, "info", archive), "1 edit with --update");
    CHECK_SAYS(BAKE(job, archive), "it came from updates");
    CHECK_SAME_DIGEST(info_of(archive), undisturbed_info(job));
    const struct command *denser = BAKE(job, archive, "--update", "--set", "texels_per_unit=10");
    CHECK_SAYS(denser, "a fresh bake and no update");
    CHECK_SAYS(denser, "set aside");
}

TEST(update, the_pages_of_other_rooms_stay_byte_for_byte)
{
    const char *archive = test_path("a.h5");
    const char *keys = "samples: 512\ntarget_error: 0.05\ndenoise: default\n"
                       "objects: [{box: {min: [1.7, -1, -2], max: [99, 4, 2]}, page: far}]";
    const struct baked *before = update(rooms_job((struct first_room){0}, keys), archive, "cpu");
    const struct baked *after = update(rooms_job((struct first_room){.crate = 1, .lamp = 0.2f}, keys), archive, "cpu");
    const struct lightmap *old = &before->bake.lightmaps.pages[1], *new = &after->bake.lightmaps.pages[1];
    REQUIRE(before->bake.lightmaps.page_count == 2 && old->width == new->width && old->height == new->height);
    CHECK(memcmp(old->irradiance, new->irradiance, sizeof(vec3) * old->width * old->height) == 0);
}

/* The viewer makes it preview each edit. */
TEST(update, under_watch_gives_the_bits_of_separate_commands)
{
    const char *job = test_path("watched.yaml"), *watched = test_path("watched.h5"),
               *separate = test_path("separate.h5");
    const struct first_room states[] = {{0}, {.crate = 1}, {.crate = 1}, {.crate = 1, .lamp = 1, .has_cabinet = true}};
    struct command *bake = NULL;
    for (unsigned i = 0; i < COUNT_OF(states); i++) {
        REQUIRE(rename(rooms_job(states[i], i < 2 ? "samples: 16" : "samples: 32"), job) == 0);
        bake = bake ? bake : START(LIGHTFARM, BAKE_WORDS(job, watched, "--watch", "--update", "--serve", "0"));
        await_rests(bake, i + 1);
        CHECK_SAME_DIGEST(info_of(watched), update(job, separate, "cpu")->info);
    }
    command_signal(bake, SIGINT);
    CHECK_STATUS(command_wait(bake), 0);
}
