/* Large images are kept at the size that the bake needs, with their mean colour and their coverage. */
#include "tests/import/imported.h"
#include "tests/transport/known.h"

enum { SIDE = 4096 };

/* One pixel in four is white and opaque. The rest are black, with the given alpha. The left half is all white. */
static struct sketch_image speckled(uint32_t alpha)
{
    uint32_t *pixels = test_keep(allocate((size_t)SIDE * SIDE, sizeof *pixels), free);
    for (uint32_t i = 0; i < SIDE * SIDE; i++)
        pixels[i] = i % SIDE < SIDE / 2 || (i % 2 && i / SIDE % 2) ? 0xffffffff : alpha << 24;
    return (struct sketch_image){SIDE, SIDE, pixels, false};
}

/* The image's u runs along X, over a square of 2 m that faces down. */
static struct sketch under_a_roof(struct sketch_material material, float height)
{
    struct sketch sketch = open_floor(2);
    add_made_of(&sketch, shape_quad((vec3){-1, height, -1}, (vec3){2, 0, 0}, (vec3){0, 0, 2}), material);
    return sketch;
}

TEST(image_sizes, an_image_is_as_large_as_the_density_needs)
{
    struct sketch sketch = under_a_roof((struct sketch_material){.albedo = splat(1), .texture = speckled(255)}, 1);
    const char *path = test_scene(&sketch, "roof.glb");
    REQUIRE(test_exists(path));
    CHECK(import_file("roof.glb", "texels_per_unit: 16")->scene.pixel_count == 512 * 512);
    CHECK(import_file("roof.glb", "texels_per_unit: 400")->scene.pixel_count == 2048 * 2048);
}

/* A dim lamp under the roof sees white on one side and speckles on the other, which must average as light does. */
TEST(image_sizes, the_mean_albedo_is_kept)
{
    struct sketch sketch = under_a_roof((struct sketch_material){.albedo = splat(1), .texture = speckled(255)}, 0.05f);
    const struct baked *baked = bake_sketch(&sketch, "cpu",
                                            "samples: 1024\nobjects: [{match: floor, cast: false}]\n"
                                            "lights: [{type: sun, direction: [0, 1, 0], intensity: 100, angle: 0}]");
    CHECK_NEAR(baked_grey(baked, (vec3){-0.5f, 0, 0}, UP), 99, 2);
    CHECK_NEAR(baked_grey(baked, (vec3){0.5f, 0, 0}, UP), 25, 1);
}

TEST(image_sizes, a_cut_out_keeps_its_edge_and_its_coverage)
{
    struct sketch sketch =
        under_a_roof((struct sketch_material){.alpha_mode = "MASK", .alpha = 1, .texture = speckled(0)}, 1);
    const struct baked *baked = bake_sketch(&sketch, "cpu", NOON "samples: 1024");
    CHECK_NEAR(baked_grey(baked, (vec3){-0.1f, 0, 0}, UP), 0, 0.01);
    CHECK_NEAR(baked_grey(baked, (vec3){0.1f, 0, 0}, UP), 75, 3);
}
