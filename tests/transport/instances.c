/* Instances that share one mesh light a scene as copies of it in world space do. */
#include <string.h>

#include "tests/export/exported.h"
#include "tests/transport/known.h"

#define CANOPIES "objects: [{match: canopy, lightmap: false}]\n"

enum { SIDE = 16, SHARED = 1200 /* instances that are enough to share the canopy's triangles */ };

/* A square of 1 m that faces down, with its corner at the origin. Each of its cells shows the whole texture. */
static struct shape canopy(void)
{
    struct shape shape = {0};
    for (int i = 0; i < SIDE * SIDE; i++)
        shape_add(&shape, shape_quad((vec3){(float)(i % SIDE) / SIDE, 0, floorf((float)i / SIDE) / SIDE},
                                     (vec3){1.0f / SIDE, 0, 0}, (vec3){0, 0, 1.0f / SIDE}));
    return shape;
}

/* Three canopies hang over the floor: a plain one, a mirrored and stretched one, and a tilted one. The rest are under
 * the floor, and half of them are mirrored, since mirrored ones share only with each other. */
static struct sketch grove(struct sketch_material material, int count)
{
    const struct sketch_node visible[] = {
        {.name = "canopy", .translation = {0.5, 1, 0.5}},
        {.name = "canopy", .translation = {-0.5, 0.5, 0.5}, .scale = {-1.2f, 1, 0.8f}},
        {.name = "canopy", .translation = {0.5, 1.5, -1.5}, .rotation = rotation_about((vec3){0, 0, 1}, 0.5f)}};
    struct sketch sketch = open_floor(4);
    int mesh = sketch_mesh(&sketch, canopy(), sketch_material(&sketch, material));
    for (int i = 0; i < count; i++)
        sketch_node(&sketch, mesh,
                    i < 3 ? visible[i]
                          : (struct sketch_node){.name = "canopy",
                                                 .translation = {0, -1 - 0.01 * i, -0.5},
                                                 .scale = {i % 2 ? -1 : 1, 1, 1}});
    return sketch;
}

static const struct baked *bake_grove(struct sketch_material material, int count, const char *device, const char *keys)
{
    struct sketch sketch = grove(material, count);
    const struct baked *baked = bake_sketch(&sketch, device, CANOPIES "texels_per_unit: 8\n%s", keys);
    REQUIRE(baked->bake.scene.instance_count == (count == SHARED ? SHARED : 0));
    return baked;
}

/* Compares the mean light under each canopy and beside them. */
static void check_as_copies(struct sketch_material material, const char *device, const char *keys)
{
    const struct baked *shared = bake_grove(material, SHARED, device, keys),
                       *copied = bake_grove(material, 3, "cpu", keys);
    const vec3 middles[] = {{1, 0, 1}, {-1.1f, 0, 0.9f}, {0.95f, 0, -1}, {-1, 0, -1}};
    for (size_t i = 0; i < COUNT_OF(middles); i++) {
        double got = 0, wanted = 0;
        for (int k = 0; k < 25; k++) {
            got += baked_grey(shared, plus(middles[i], grid_point(k, 5, 0.25f)), UP) / 25;
            wanted += baked_grey(copied, plus(middles[i], grid_point(k, 5, 0.25f)), UP) / 25;
        }
        CHECK_THAT(fabs(got - wanted) <= 0.03 * wanted + 0.01, "place %zu has %g lux, and with copies %g", i, got,
                   wanted);
    }
}

TEST_ON_DEVICES(instances, cast_shadows_under_any_transform)
{
    const struct baked *baked = bake_grove((struct sketch_material){0}, SHARED, device, NOON "samples: 16");
    const vec3 shaded[] = {{1, 0, 1}, {-1.45f, 0, 1.05f}, {1.1f, 0, -1}},
               lit[] = {{0, 0, 1}, {-1, 0, 1.55f}, {1.62f, 0, -1}};
    for (int i = 0; i < 3; i++) {
        CHECK_NEAR(baked_grey(baked, shaded[i], UP), 0, 0.01);
        CHECK_NEAR(baked_grey(baked, lit[i], UP), 100, 0.01);
    }
    CHECK(info_number(baked->info, "triangles") == 2 + SHARED * 2 * SIDE * SIDE);
}

TEST_ON_DEVICES(instances, have_cut_outs)
{
    const uint32_t pixels[] = {0xffffffff, 0x00ffffff, 0x00ffffff, 0x00ffffff};
    struct sketch_material leaves = {.alpha_mode = "MASK", .alpha = 1, .texture = {2, 2, pixels}};
    check_as_copies(leaves, device, NOON);
    CHECK_NEAR(baked_grey(bake_grove(leaves, SHARED, device, NOON), (vec3){1, 0, 1}, UP), 75, 5);
}

TEST_ON_DEVICES(instances, emit_from_their_fronts_also_when_mirrored)
{
    struct sketch_material glow = {.emission = splat(10)};
    check_as_copies(glow, device, "samples: 1024");
    CHECK(baked_grey(bake_grove(glow, SHARED, device, ""), (vec3){-1.1f, 0, 0.9f}, UP)
          > 0.85 * lux_from_panel((vec3){-1.1f, 0, 0.9f}, (vec3){-1.7f, 0.5f, 0.5f}, (vec3){-0.5f, 0.5f, 1.3f}, 10));
}

TEST_ON_DEVICES(instances, reflect_and_tint_light)
{
    check_as_copies((struct sketch_material){.albedo = splat(0.9f)}, device,
                    "samples: 1024\nlights: [{type: spot, position: [0, 0.1, 0], direction: [0, 1, 0], intensity: 100, "
                    "outer_angle: 85}]");
    check_as_copies((struct sketch_material){.albedo = splat(0.5f), .transmission = 1}, device, NOON);
}

TEST(instances, are_rendered_as_copies_are)
{
    const char *keys = NOON "samples: 16\nviews: [{position: [0, 6, 0.1], target: [0, 0, 0]}]";
    struct sketch_material glow = {.emission = splat(10), .double_sided = true};
    struct exr_image shared = RENDER(bake_grove(glow, SHARED, "cpu", keys), "--size", "48x48");
    struct exr_image copied = RENDER(bake_grove(glow, 3, "cpu", keys), "--size", "48x48");
    int glowing = 0;
    for (uint32_t i = 0; i < 48 * 48; i++) {
        glowing += image_pixel(shared, i % 48, i / 48).x > 9;
        CHECK_NEAR(image_pixel(shared, i % 48, i / 48).x, image_pixel(copied, i % 48, i / 48).x, 0.01);
    }
    CHECK(glowing > 100);
}

TEST(instances, give_the_same_bits_on_two_ranks)
{
    struct sketch sketch = grove((struct sketch_material){.albedo = splat(0.5f)}, SHARED);
    const char *job = test_job(test_scene(&sketch, "grove.glb"), CANOPIES WHITE_SKY "samples: 64");
    CHECK_STATUS(RUN(LIGHTFARM, "bake", job, "-o", test_path("two.h5"), "--device", "cpu", "--ranks", "2"), 0);
    CHECK(strcmp(info_digest(info_of(test_path("two.h5"))), info_digest(bake_job(job, "cpu")->info)) == 0);
}
