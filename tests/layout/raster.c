#include "common/layout.h"
#include "common/memory.h"
#include "tests/support/test.h"

/* UV triangle i is the whole of the scene's triangle i. */
static void add_uv_triangle(struct layout *layout, uint32_t chart, vec2 a, vec2 b, vec2 c)
{
    if (!layout->page_count)
        APPEND(layout->pages, layout->page_count, (struct page){4092, 60});
    struct uv_triangle uv_triangle = {layout->uv_triangle_count, 0, chart, {{0, 0}, {1, 0}, {0, 1}}, {a, b, c}};
    APPEND(layout->uv_triangles, layout->uv_triangle_count, uv_triangle);
}

static void add_rectangle(struct layout *layout, uint32_t chart, vec2 low, vec2 high)
{
    add_uv_triangle(layout, chart, low, (vec2){high.x, low.y}, high);
    add_uv_triangle(layout, chart, low, (vec2){low.x, high.y}, high);
}

/* The mean place on the page of an even grid of samples, all of which must lie in the texel. */
static vec2 sampled_centre(const struct layout *layout, const struct raster *raster, const struct texel *texel)
{
    vec2 sum = {0, 0};
    for (int i = 0; i < 64 * 8; i++) {
        struct surface_point location = sample_texel(raster->fragments + texel->first_fragment, texel->fragment_count,
                                                     (vec2){(i + 0.5f) / 512, (i % 8 + 0.5f) / 8});
        const vec2 *at = layout->uv_triangles[location.triangle].page_coords;
        vec2 place = interpolate2(at[0], at[1], at[2], location.barycentrics);
        place = (vec2){place.x - texel->x - 0.5f, place.y - texel->y - 0.5f};
        REQUIRE(fabsf(place.x) < 0.501f && fabsf(place.y) < 0.501f);
        sum = (vec2){sum.x + place.x / 512, sum.y + place.y / 512};
    }
    return (vec2){texel->x + 0.5f + sum.x, texel->y + 0.5f + sum.y};
}

TEST(layout, texels_have_the_area_and_centre_of_their_triangle)
{
    struct layout layout = {0};
    struct raster raster = {0};
    add_uv_triangle(&layout, 0, (vec2){4003.25f, 2.5f}, (vec2){4020, 57.75f}, (vec2){4080.5f, 11});
    layout_find_texels(&layout);
    double area = 0, x = 0, y = 0;
    uint32_t count = 0, whole = 0;
    for (size_t tile = 0; tile < layout.tile_count; tile++) {
        raster_tile(&raster, &layout, tile);
        CHECK(raster.texel_count == layout.tiles[tile].texel_count);
        for (const struct texel *texel = raster.texels; texel < raster.texels + raster.texel_count; texel++) {
            vec2 centre = sampled_centre(&layout, &raster, texel);
            CHECK(layout_tile_of(&layout, count++) == tile);
            CHECK(raster.fragments[texel->first_fragment + texel->fragment_count - 1].area_cdf == 1);
            whole += (raster.fragments[texel->first_fragment].triangle & FRAGMENT_PARALLELOGRAM) != 0;
            area += texel->coverage;
            x += (double)texel->coverage * centre.x;
            y += (double)texel->coverage * centre.y;
        }
    }
    CHECK(count == layout.texel_count && whole > 0.8 * count);
    CHECK_NEAR(area, (77.25 * 55.25 - 16.75 * 8.5) / 2, 0.05);
    CHECK_NEAR(x / area, (4003.25 + 4020 + 4080.5) / 3, 0.002);
    CHECK_NEAR(y / area, (2.5 + 57.75 + 11) / 3, 0.002);
    raster_free(&raster);
    layout_free(&layout);
}

static uint32_t texels_of_rectangle(vec2 low, vec2 high)
{
    struct layout layout = {0};
    add_rectangle(&layout, 0, low, high);
    layout_find_texels(&layout);
    uint32_t count = layout.texel_count;
    layout_free(&layout);
    return count;
}

TEST(layout, a_graze_makes_no_texel_but_a_speck_does)
{
    CHECK(texels_of_rectangle((vec2){3999.9995f, 15.9999f}, (vec2){4010.0005f, 32.0001f}) == 160);
    CHECK(texels_of_rectangle((vec2){5.5f, 5.5f}, (vec2){5.500001f, 5.500001f}) == 1);
    CHECK(texels_of_rectangle((vec2){5, 5.5f}, (vec2){25, 5.500001f}) == 20);
    CHECK(texels_of_rectangle((vec2){5, 5.5f}, (vec2){25, 5.5f}) == 0);
    CHECK(texels_of_rectangle((vec2){-9, 50}, (vec2){2, 90}) == 20);
    CHECK(texels_of_rectangle((vec2){NAN, 5}, (vec2){2, 9}) == 0);
}

TEST(layout, a_shared_texel_goes_to_the_chart_that_covers_more)
{
    struct layout layout = {0};
    struct raster raster = {0};
    add_rectangle(&layout, 7, (vec2){1, 1}, (vec2){1.25f, 2});
    add_rectangle(&layout, 3, (vec2){1.25f, 1}, (vec2){1.65f, 2});
    add_rectangle(&layout, 7, (vec2){1.75f, 1}, (vec2){2, 2});
    layout_find_texels(&layout);
    REQUIRE(layout.texel_count == 1);
    raster_tile(&raster, &layout, 0);
    CHECK(raster.texels[0].chart == 7 && raster.texels[0].fragment_count == 4);
    CHECK_NEAR(raster.texels[0].coverage, 0.5, 1e-6);
    raster_free(&raster);
    layout_free(&layout);
}

TEST(layout, a_fan_of_slivers_covers_its_rectangle)
{
    struct layout layout = {0};
    struct raster raster = {0};
    for (int i = 0; i < 200; i++) {
        add_uv_triangle(&layout, 0, (vec2){3, 2}, (vec2){3 + i, 52}, (vec2){4 + i, 52});
        add_uv_triangle(&layout, 0, (vec2){3, 2}, (vec2){203, 2 + 0.25f * i}, (vec2){203, 2.25f + 0.25f * i});
    }
    layout_find_texels(&layout);
    CHECK(layout.texel_count == 200 * 50);
    double area = 0;
    for (size_t tile = 0; tile < layout.tile_count; tile++) {
        raster_tile(&raster, &layout, tile);
        CHECK(raster.texel_count == layout.tiles[tile].texel_count);
        for (uint32_t i = 0; i < raster.texel_count; i++)
            area += raster.texels[i].coverage;
    }
    CHECK_NEAR(area, 200 * 50, 1);
    raster_free(&raster);
    layout_free(&layout);
}

TEST(layout, part_of_a_tile_has_the_numbers_and_fragments_of_the_whole)
{
    struct layout layout = {0};
    struct raster whole = {0}, part = {0};
    add_uv_triangle(&layout, 0, (vec2){0.25f, 0.5f}, (vec2){3, 15.75f}, (vec2){15.5f, 6});
    add_uv_triangle(&layout, 0, (vec2){15.5f, 6}, (vec2){3, 15.75f}, (vec2){12, 14});
    layout_find_texels(&layout);
    struct texel_box box = {5, 3, 40, 12};
    struct tile_mask wanted = tile_mask_of_box(layout.tiles, box);
    raster_tile(&whole, &layout, 0);
    raster_tile_part(&part, &layout, 0, &wanted);
    REQUIRE(part.texel_count == whole.texel_count && part.fragment_count > 50);
    for (uint32_t i = 0; i < whole.texel_count; i++) {
        struct texel expected = whole.texels[i], got = part.texels[i];
        CHECK(got.x == expected.x && got.y == expected.y);
        CHECK(got.fragment_count == (texel_box_holds(box, got.x, got.y) ? expected.fragment_count : 0));
        for (uint32_t k = 0; k < got.fragment_count; k++)
            CHECK(part.fragments[got.first_fragment + k].area_cdf
                  == whole.fragments[expected.first_fragment + k].area_cdf);
    }
    raster_free(&whole);
    raster_free(&part);
    layout_free(&layout);
}
