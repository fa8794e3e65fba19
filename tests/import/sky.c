#include <string.h>

#include "common/exr.h"
#include "tests/import/imported.h"

static struct bytes encode(uint32_t width, uint32_t channels, const float *values, bool halves)
{
    struct bytes file;
    struct error error;
    REQUIRE(exr_write(&(struct exr_image){width, 1, channels, (float *)values}, halves, &file, &error));
    test_keep(file.data, free);
    return file;
}

static const float *decode(struct bytes file, uint32_t channels)
{
    struct exr_image image;
    struct error error;
    REQUIRE(exr_read("image", file, channels, 100, &image, &error));
    return test_keep(image.values, free);
}

TEST(import, exr_keeps_floats_and_clamps_halves)
{
    static const float values[] = {1e6f, 0.1f, -2, 0.5f};
    const float *whole = decode(encode(1, 4, values, false), 4), *half = decode(encode(1, 3, values, true), 4);
    CHECK(whole[0] == 1e6f && whole[1] == 0.1f && whole[2] == -2 && whole[3] == 0.5f);
    CHECK(half[0] == 65504 && half[2] == -2 && half[3] == 1);
    const float *grey = decode(encode(4, 1, values, false), 3);
    CHECK(grey[3] == 0.1f && grey[4] == 0.1f && grey[5] == 0.1f);

    struct exr_image image;
    struct error error;
    CHECK(!exr_read("image", encode(4, 1, values, false), 3, 3, &image, &error) && strstr(error.message, "limit"));
}

TEST(import, the_default_sky_is_for_scenes_with_no_light)
{
    struct sketch *sketch = floor_sketch();
    const struct imported *it = import_sketch(sketch, "");
    CHECK(it->scene.sky.radiance.x == 1 && warns_of(it, "neutral sky"));
    it = import_sketch(sketch, "environment: {color: [0, 0, 0]}");
    CHECK(it->scene.sky.radiance.x == 0 && it->warnings.count == 0);
    CHECK_VECTOR(import_sketch(sketch, "environment: {color: [1, 2, 3], intensity: 2}")->scene.sky.radiance, 2, 4, 6);
    CHECK(import_sketch(sketch, "materials: [{match: Grey, emission: 1}]")->scene.sky.radiance.x == 0);
}

TEST(import, an_exr_sky_is_cleaned)
{
    struct bytes file = encode(2, 3, (float[]){-1, NAN, 2, INFINITY, 1e6f, -INFINITY}, false);
    write_bytes("sky.exr", file.data, file.size);
    const struct imported *it = import_sketch(floor_sketch(), "environment: {image: sky.exr, rotation: 90}");
    REQUIRE(it->scene.sky.width == 2 && it->scene.sky.height == 1);
    CHECK_VECTOR(it->scene.sky_pixels[0], 0, 0, 2);
    CHECK_VECTOR(it->scene.sky_pixels[1], 1e6f, 1e6f, 0);
    CHECK(it->scene.sky.rotation == PI / 2 && warns_of(it, "3 values are not finite"));
    write_bytes("sky.exr", file.data, file.size - 1);
    CHECK_REFUSED(try_sketch(floor_sketch(), "environment: {image: sky.exr}"), "sky.exr");
}

TEST(import, a_radiance_sky_is_whole_or_refused)
{
    static const char runs[] =
        "#?RADIANCE\nFORMAT=32-bit_rle_rgbe\n\n-Y 1 +X 8\n\2\2\0\10\x88\x80\x88\x40\x88\x20\x88\x82";
    const char *keys = "environment: {image: sky.hdr}";
    struct sketch *sketch = floor_sketch();
    write_bytes("sky.hdr", runs, sizeof runs - 1);
    CHECK_VECTOR(import_sketch(sketch, keys)->scene.sky_pixels[7], 2, 1, 0.5f);
    for (size_t missing = 1; missing < 24; missing += 2) {
        write_bytes("sky.hdr", runs, sizeof runs - 1 - missing);
        CHECK_REFUSED(try_sketch(sketch, keys), "sky.hdr");
    }
    test_write("sky.hdr", "#?RADIANCE\nFORMAT=32-bit_rle_rgbe\n\n-Y 90000 +X 90000\n");
    CHECK_REFUSED(try_sketch(sketch, keys), "limit");
    write_png("sky.hdr", 1, 1, (uint32_t[]){0});
    CHECK_REFUSED(try_sketch(sketch, keys), "neither a Radiance");
}
