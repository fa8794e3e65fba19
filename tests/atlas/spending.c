/* Texels go where they are seen: not to hidden faces, to empty ground or to the padding of small parts. */
#include "tests/transport/known.h"

static double page_area(const struct baked *baked)
{
    double area = 0;
    for (size_t i = 0; i < baked->bake.lightmaps.page_count; i++)
        area += (double)baked->bake.lightmaps.pages[i].width * baked->bake.lightmaps.pages[i].height;
    return area;
}

/* The light goes from none to all within 0.15 m either side of a point on a surface that faces up. */
static void check_sharp_shadow(const struct baked *baked, vec3 edge, float way_to_light)
{
    CHECK_NEAR(baked_grey(baked, plus(edge, (vec3){0.15f * way_to_light, 0, 0}), UP), 100, 3);
    CHECK_NEAR(baked_grey(baked, minus(edge, (vec3){0.15f * way_to_light, 0, 0}), UP), 0, 3);
}

/* A block of 5 by 5 by 5 crates has 750 faces, of which 150 show. */
static void check_stack(bool instanced)
{
    struct sketch sketch = sketch_create();
    struct shape all = {0};
    int crate = sketch_mesh(&sketch, shape_box(splat(0), splat(1)), NO_MATERIAL);
    for (int i = 0; i < 125; i++) {
        int x = i % 5, y = i / 5 % 5, z = i / 25;
        if (instanced)
            sketch_node(&sketch, crate, (struct sketch_node){.translation = {x, y, z}});
        else
            shape_add(&all, shape_moved(shape_box(splat(0), splat(1)), (vec3){(float)x, (float)y, (float)z}));
    }
    if (!instanced)
        sketch_add(&sketch, "crates", all, NO_MATERIAL);
    add_black(&sketch, "awning", shape_moved(shape_floor(1, 5.5f), (vec3){2, 0, 2.5f}));
    const struct baked *baked = bake_sketch(&sketch, "cpu", NOON "samples: 16\nbounces: 0");
    CHECK(info_number(baked->info, "texels") < 1.35 * 150 * 16 * 16);
    check_sharp_shadow(baked, (vec3){2.5f, 5, 2.5f}, 1);
}

TEST(spending, faces_against_other_faces_get_next_to_no_texels)
{
    check_stack(true);
    check_stack(false);
}

TEST(spending, faces_inside_a_solid_get_next_to_no_texels)
{
    struct sketch sketch = sketch_create();
    add_black(&sketch, "block", shape_box(splat(-1), splat(1)));
    add_black(&sketch, "core", shape_box(splat(-0.9f), splat(0.9f)));
    CHECK_NEAR(info_number(bake_sketch(&sketch, "cpu", NOON "samples: 1")->info, "texels"), 24 * 256, 0.15 * 24 * 256);
}

TEST(spending, a_dark_room_and_what_stands_in_it_keep_their_texels)
{
    struct sketch sketch = sketch_create();
    add_black(&sketch, "outside", shape_box((vec3){-1.6f, -0.1f, -1.6f}, (vec3){1.6f, 3.1f, 1.6f}));
    add_black(&sketch, "room", shape_room(3));
    add_black(&sketch, "safe", shape_box((vec3){-1, 0.5f, -1}, (vec3){1, 2.5f, 1}));
    CHECK(info_number(bake_sketch(&sketch, "cpu", NOON "samples: 1")->info, "texels") > (60 + 54 + 24) * 256);
}

/* Five faces that look outwards, and in the one at +z a window of 1.2 by 1.2 m, which is 0.6% of the room's area. */
static struct shape house_shell(void)
{
    struct shape shell = shape_quad((vec3){0, 3, 0}, (vec3){0, 0, 8}, (vec3){8, 0, 0});
    shape_add(&shell, shape_quad(splat(0), (vec3){0, 0, 8}, (vec3){0, 3, 0}));
    shape_add(&shell, shape_quad((vec3){8, 0, 0}, (vec3){0, 3, 0}, (vec3){0, 0, 8}));
    shape_add(&shell, shape_quad(splat(0), (vec3){0, 3, 0}, (vec3){8, 0, 0}));
    shape_add(&shell, shape_quad((vec3){0, 0, 8}, (vec3){3, 0, 0}, (vec3){0, 3, 0}));
    shape_add(&shell, shape_quad((vec3){4.2f, 0, 8}, (vec3){3.8f, 0, 0}, (vec3){0, 3, 0}));
    shape_add(&shell, shape_quad((vec3){3, 0, 8}, (vec3){1.2f, 0, 0}, (vec3){0, 1, 0}));
    shape_add(&shell, shape_quad((vec3){3, 2.2f, 8}, (vec3){1.2f, 0, 0}, (vec3){0, 0.8f, 0}));
    return shell;
}

/* The nooks behind the cupboards are hidden and in view of the floors. The core hides enough for the search to run. */
TEST(spending, floors_keep_their_texels_in_houses_with_one_window)
{
    enum { HOUSES = 12 };
    struct sketch sketch = sketch_create();
    for (int i = 0; i < HOUSES; i++) {
        vec3 place = {12.0f * (float)i, 0, 0};
        add_black(&sketch, "Shell", shape_moved(house_shell(), place));
        add_black(&sketch, "Shell cupboard", shape_moved(shape_box((vec3){0.1f, 0.1f, 0.1f}, (vec3){1, 2, 2}), place));
        for (int tile = 0; tile < 16; tile++)
            add_black(&sketch, "Floor",
                      shape_moved(shape_floor(2, 0), plus(plus(place, (vec3){4, 0, 4}), grid_point(tile, 4, 3))));
    }
    add_black(&sketch, "Shell block", shape_box(splat(-20), splat(-10)));
    add_black(&sketch, "Core", shape_box(splat(-19), splat(-11)));
    const struct baked *baked = bake_sketch(
        &sketch, "cpu", NOON "samples: 1\nbounces: 0\ntexels_per_unit: 8\nobjects: [{match: Shell*, lightmap: false}]");
    CHECK_NEAR(info_number(baked->info, "texels"), HOUSES * 64 * 64, 0.05 * HOUSES * 64 * 64);
}

/* Some modellers write every wall as two faces back to back, which look like solids that abut. */
TEST(spending, a_dark_room_of_doubled_faces_keeps_its_texels)
{
    struct sketch sketch = sketch_create();
    add_black(&sketch, "room", shape_joined(shape_room(3), shape_flipped(shape_room(3))));
    CHECK(info_number(bake_sketch(&sketch, "cpu", NOON "samples: 1")->info, "texels") >= 2 * 54 * 256);
}

TEST(spending, a_vast_plain_leaves_a_house_and_its_shadow_their_density)
{
    struct sketch sketch = open_floor(3000);
    add_black(&sketch, "house", shape_moved(shape_box((vec3){-3, 0, -3}, splat(3)), (vec3){400, 0, -170}));
    add_black(&sketch, "awning", shape_moved(shape_floor(2, 3.5f), (vec3){403, 0, -170}));
    const struct baked *baked =
        bake_sketch(&sketch, "cpu", NOON "samples: 16\nbounces: 0\ntexels_per_unit: default\nlightmap_size: 1024");
    CHECK(baked->bake.lightmaps.page_count == 1);
    check_sharp_shadow(baked, (vec3){402, 3, -170}, -1);
    check_sharp_shadow(baked, (vec3){404, 0, -170}, 1);
    CHECK_NEAR(baked_grey(baked, (vec3){-1400, 0, 1300}, UP), 100, 0.1);
}

/* Two houses cover most of a ground of one triangle. The points that look for hidden parts lie in rows along its
 * longest edge, half a metre apart, and the alley runs between two of those rows. */
TEST(spending, the_ground_under_buildings_gets_next_to_no_texels)
{
    struct sketch sketch = sketch_create();
    add_black(&sketch, "Ground", shape_triangle((vec3){0, 0, -12}, (vec3){0, 0, 12}, (vec3){12, 0, 0}));
    add_black(&sketch, "House", shape_box((vec3){-1, -0.1f, -13}, (vec3){3.1f, 3, 13}));
    add_black(&sketch, "House", shape_box((vec3){3.4f, -0.1f, -13}, (vec3){9, 3, 13}));
    add_black(&sketch, "House bridge", shape_box((vec3){2, 3.2f, 2}, (vec3){4, 3.3f, 3}));
    const struct baked *baked =
        bake_sketch(&sketch, "cpu",
                    NOON "samples: 4\nbounces: 0\ntexels_per_unit: default\nlightmap_size: 256\n"
                         "objects: [{match: House*, lightmap: false}]");
    CHECK(info_number(baked->info, "texels") < 0.6 * 144 * square(info_number(baked->info, "texels_per_unit")));
    CHECK_NEAR(baked_grey(baked, (vec3){9.1f, 0, 0}, UP), 100, 3);
    CHECK_NEAR(baked_grey(baked, (vec3){3.25f, 0, 1.93f}, UP), 100, 3);
    CHECK_NEAR(baked_grey(baked, (vec3){3.25f, 0, 2.07f}, UP), 0, 3);
}

TEST(spending, a_vast_plain_keeps_a_density_that_the_job_gives)
{
    struct sketch sketch = open_floor(100);
    add_black(&sketch, "post", shape_box(splat(0), splat(1)));
    CHECK(info_number(bake_sketch(&sketch, "cpu", NOON "samples: 1\ntexels_per_unit: 2")->info, "texels") >= 200 * 200);
}

/* There are 10,000 chips on 256 texels' worth of ground. A padded chart for each would take 90,000 or more. */
TEST(spending, small_parts_share_texels_and_keep_their_own_light)
{
    struct sketch sketch = sketch_create();
    struct shape gravel = {0};
    for (int i = 0; i < 100 * 100; i++)
        shape_add(&gravel, shape_moved(shape_floor(0.008f, 0), grid_point(i, 100, 0.495f)));
    add_black(&sketch, "gravel", gravel);
    add_black(&sketch, "roof", shape_moved(shape_floor(1.2f, 0.5f), (vec3){0.6f, 0, 0}));
    const struct baked *baked = bake_sketch(&sketch, "cpu", NOON "samples: 16");
    CHECK(page_area(baked) < 20000);
    check_sharp_shadow(baked, (vec3){0.005f, 0, 0.005f}, -1);
}
