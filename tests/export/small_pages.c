/* Tests BC6H and ASTC pages, and their mipmaps. The tests of three.js have a GPU's decoder read them. */
#include "coordinator/export/block_encoders.h"
#include "coordinator/export/mipmaps.h"
#include "tests/export/exported.h"
#include "tests/transport/known.h"

/* Many tilted cards, whose charts are packed closely. */
static const struct baked *bake_cards(int padding)
{
    struct sketch sketch = sketch_create();
    add_black(&sketch, "Floor", shape_floor(6, 0));
    for (int i = 0; i < 40; i++) {
        vec3 corner = {0.12f * (float)i - 2.5f, 0.5f, 2 * sinf((float)i)};
        add_black(&sketch, "Card",
                  shape_triangle(corner, plus(corner, (vec3){0.1f, 0.3f, 0.2f + 0.01f * (float)i}),
                                 plus(corner, (vec3){0.5f, 0.1f, 0})));
    }
    return bake_sketch(&sketch, "cpu",
                       "texels_per_unit: 24\nsamples: 16\npadding: %d\nenvironment: {color: [1, 2, 3]}\n"
                       "lights: [{type: point, position: [0, 3, 0], intensity: 90, radius: 0.3}]",
                       padding);
}

TEST(small_pages, take_a_byte_a_texel_with_every_level_and_lose_little)
{
    const struct baked *baked = bake_cards(2);
    const struct lightmap *page = baked->bake.lightmaps.pages;
    const char *const encodings[] = {"bc6h", "astc"};
    for (int i = 0; i < 2; i++) {
        const struct exported *exported = EXPORT(baked, encodings[i], "--encoding", encodings[i]);
        struct bytes file = test_read(test_text("%s/lightmap_0000.ktx2", exported->folder));
        const uint32_t *header = (const uint32_t *)file.data + 3;
        const uint64_t *levels = (const uint64_t *)file.data + 10;
        CHECK(header[0] == (i ? 1000066000 : 143) && header[2] == page->width && header[3] == page->height);
        CHECK((page->width | page->height) >> (header[7] - 1) == 1);
        CHECK(levels[1] == (uint64_t)page->width * page->height && levels[0] + levels[1] == file.size);
        CHECK(levels[0] % BLOCK_BYTES == 0 && file.size < 1.4 * (double)levels[1]);
        double error = NUMBER_AT(exported->manifest, "lightmaps/0/rms_error");
        CHECK_THAT(error > 0 && error < 0.02, "%s has an error of %g", encodings[i], error);
    }
    const struct exported *exported = EXPORT(baked, "three", "--target", "three", "--encoding", "astc");
    CHECK(json_array_size(json_at(exported->manifest, "lightmaps/0/fallbacks")) == 2);
    CHECK(read_image(test_path("three/fallback_0000.exr")).width == page->width);
}

TEST(small_pages, black_stays_black_and_two_charts_share_a_block)
{
    for (int encoder = 0; encoder < 2; encoder++) {
        vec3 pixels[2][BLOCK_PIXELS] = {0}, wanted[BLOCK_PIXELS];
        uint8_t blocks[2 * BLOCK_BYTES];
        for (int i = 0; i < BLOCK_PIXELS; i++)
            pixels[1][i] = wanted[i] =
                scaled(i % 4 < 2 ? (vec3){1.3f, 1.1f, 1} : (vec3){1, 1.1f, 1.4f}, 1 + 0.02f * (float)i);
        float weights[2 * BLOCK_PIXELS];
        for (int i = 0; i < 2 * BLOCK_PIXELS; i++)
            weights[i] = 1;
        if (encoder)
            astc_encode((float *)pixels, 2, blocks);
        else
            bc6h_encode((float *)pixels, weights, 2, blocks);
        for (int i = 0; i < BLOCK_PIXELS; i++) {
            CHECK_COLOUR(pixels[0][i], splat(0), 0, 1e-6);
            CHECK_COLOUR(pixels[1][i], wanted[i], 0.05, 0);
        }
    }
}

/* Gives each texel of the page its chart's number, and the empty ones -1. */
static struct exr_image image_of_charts(const struct layout *layout)
{
    size_t area = (size_t)layout->pages->width * layout->pages->height;
    struct exr_image image = {layout->pages->width, layout->pages->height, 3,
                              test_keep(allocate(area, sizeof(vec3)), free)};
    struct mipmaps blank = mipmaps_create(layout, 0, &image);
    for (size_t i = 0; i < 3 * area; i++)
        image.values[i] = (float)(int32_t)blank.levels->charts[i / 3];
    mipmaps_free(&blank);
    return image;
}

/* Counts the corners of triangles at which a bilinear lookup reads another chart. */
static int count_mixed(const struct layout *layout, struct exr_image level)
{
    int count = 0;
    for (size_t i = 0; i < 3 * layout->uv_triangle_count; i++) {
        const struct uv_triangle *triangle = &layout->uv_triangles[i / 3];
        float x = triangle->page_coords[i % 3].x * level.width / layout->pages->width - 0.5f;
        float y = triangle->page_coords[i % 3].y * level.height / layout->pages->height - 0.5f;
        for (int tap = 0; tap < 4; tap++) {
            float read = image_pixel(level, clamped(x + (tap & 1), 0, level.width - 1),
                                     clamped(y + (tap >> 1), 0, level.height - 1))
                             .x;
            count += fabsf(read - (float)triangle->chart) > 1e-3f;
        }
    }
    return count;
}

TEST(small_pages, no_texel_mixes_charts_and_no_lookup_does_in_the_clean_levels)
{
    for (int padding = 4; padding <= 8; padding += 4) {
        const struct layout *layout = &bake_cards(padding)->bake.unwrapped.layout;
        struct exr_image image = image_of_charts(layout);
        struct mipmaps mipmaps = mipmaps_create(layout, 0, &image);
        uint32_t clean = mipmaps_clean_levels(padding);
        CHECK(1 << clean == padding);
        for (uint32_t i = 0; i < mipmaps.count; i++) {
            struct exr_image level = mipmaps.levels[i].image;
            float worst = 0;
            for (size_t at = 0; at < 3 * (size_t)level.width * level.height; at++)
                worst = greater(worst, fabsf(level.values[at] - roundf(level.values[at])));
            CHECK(worst < 1e-3f);
            CHECK_THAT(!i || i >= clean || !count_mixed(layout, level), "level %u mixes charts", i);
        }
        CHECK(count_mixed(layout, mipmaps.levels[clean + 1].image) > 0);
        mipmaps_free(&mipmaps);
    }
}
