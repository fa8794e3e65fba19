/* Light from places that are too small for rays to find by chance. */
#include <string.h>

#include "tests/transport/known.h"

enum { SIDE = 12 };

static void check_even(const struct baked *baked, double (*wanted)(vec3 point), double within)
{
    double worst = 0, mean = 0;
    for (int i = 0; i < SIDE * SIDE; i++) {
        vec3 point = grid_point(i, SIDE, 0.85f);
        double ratio = baked_grey(baked, point, UP) / wanted(point);
        worst = fmax(worst, fabs(ratio - 1)), mean += ratio / (SIDE * SIDE);
    }
    CHECK_THAT(worst < within, "a point is %g off", worst);
    CHECK_NEAR(mean, 1, 0.015);
}

static double from_neon(vec3 point)
{
    return lux_from_panel(point, (vec3){0.25f, 1, -0.5f}, (vec3){0.25f + 2.0f / 256, 1, 0}, 5000);
}

TEST_ON_DEVICES(small_sources, one_bright_line_in_a_black_texture)
{
    enum { PIXELS = 256 };
    uint32_t *pixels = test_keep(allocate((size_t)PIXELS * PIXELS, sizeof *pixels), free);
    for (int row = 64; row < 128; row++)
        pixels[row * PIXELS + 160] = 0xffffffff;
    struct sketch sketch = open_floor(2);
    add_made_of(&sketch, shape_quad((vec3){-1, 1, -1}, (vec3){2, 0, 0}, (vec3){0, 0, 2}),
                (struct sketch_material){.emission = splat(5000)});
    int texture = sketch_texture(&sketch, (struct sketch_image){PIXELS, PIXELS, pixels, false});
    json_object_set_new(sketch_item(&sketch, "materials", 1), "emissiveTexture", json_pack("{si}", "index", texture));
    check_even(bake_sketch(&sketch, device, "samples: 256\ndenoise: filter"), from_neon, 0.12);
}

#define HOLE_LOW ((vec3){0.2f, 2, -0.1f})
#define HOLE_HIGH ((vec3){0.3f, 2, 0.05f})

static double from_skylight(vec3 point)
{
    return lux_from_panel(point, HOLE_LOW, HOLE_HIGH, 1);
}

static struct shape roof_part(float x, float z, float to_x, float to_z)
{
    return shape_quad((vec3){x, 2, z}, (vec3){to_x - x, 0, 0}, (vec3){0, 0, to_z - z});
}

static const char *skylight_job(const char *keys)
{
    struct shape room = shape_room(2);
    for (size_t i = 0; i < room.corner_count; i++)
        if (room.corners[i].normal.y < -0.5f) /* The ceiling shrinks to nothing. */
            room.corners[i].position = (vec3){0, 2, 0};
    shape_add(&room, shape_joined(roof_part(-1, -1, HOLE_LOW.x, 1), roof_part(HOLE_HIGH.x, -1, 1, 1)));
    shape_add(&room, roof_part(HOLE_LOW.x, -1, HOLE_HIGH.x, HOLE_LOW.z));
    shape_add(&room, roof_part(HOLE_LOW.x, HOLE_HIGH.z, HOLE_HIGH.x, 1));
    struct sketch sketch = sketch_create();
    add_black(&sketch, "room", room);
    return test_job(test_scene(&sketch, "room.glb"), test_text(WHITE_SKY "texels_per_unit: 24\n%s", keys));
}

TEST_ON_DEVICES(small_sources, a_plain_sky_through_a_small_hole)
{
    check_even(bake_job(skylight_job("samples: 128\ndenoise: filter\nbounced: traced"), device), from_skylight, 0.1);
    check_even(bake_job(skylight_job("samples: 128\ndenoise: filter\nbounced: cached"), device), from_skylight, 0.1);
}

TEST(small_sources, a_resumed_bake_aims_as_before)
{
    const char *whole = info_digest(bake_job(skylight_job("samples: 32"), "cpu")->info);
    const char *job = skylight_job("samples: 16"), *archive = bake_job(job, "cpu")->archive;
    CHECK_STATUS(RUN(LIGHTFARM, "bake", job, "-o", archive, "--device", "cpu", "--set", "samples=32"), 0);
    CHECK(strcmp(info_digest(info_of(archive)), whole) == 0);
}

/* The lamp shines up alone, so all its 2 pi x 10 x (1 - cos 60) lumens come back from nearly one point. */
static double from_hot_spot(vec3 point)
{
    vec3 arm = minus((vec3){0.1f, 1.5f, 0}, point);
    return 0.8 * 10 * square(1.5f) / square(dot3(arm, arm));
}

TEST_ON_DEVICES(small_sources, a_spot_that_nearly_touches_the_ceiling)
{
    struct sketch sketch = open_floor(2);
    add_made_of(&sketch, shape_flipped(shape_floor(2, 1.5f)), (struct sketch_material){.albedo = splat(0.8f)});
    const struct baked *baked =
        bake_sketch(&sketch, device,
                    "texels_per_unit: 36\nsamples: 128\ndenoise: filter\nlights: [{type: spot, intensity: 10, "
                    "position: [0.1, 1.496, 0], direction: [0, 1, 0], inner_angle: 59.9, outer_angle: 60}]");
    check_even(baked, from_hot_spot, 0.1);
}
