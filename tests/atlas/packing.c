#include <string.h>

#include "common/memory.h"
#include "tests/atlas/rig.h"

/* Triangles of all sizes and shapes, from a fixed sequence. */
static void add_litter(struct rig *rig, int count)
{
    for (int i = 0; i < count; i++) {
        float size = 0.02f + powf(fmodf(i * 0.618f, 1), 4);
        vec3 corner = {3 * i, 0, 0};
        rig_triangle(rig, corner, plus(corner, (vec3){size, 0, 0}),
                     plus_scaled(corner, (vec3){fmodf(i * 0.755f, 1), 0.05f + fmodf(i * 0.57f, 1), 0}, size));
    }
}

/* Whether the texels that each chart covers add up to those of the layout, as they do if none is covered twice. */
static bool no_texel_is_shared(const struct rig *rig)
{
    size_t sum = 0;
    for (size_t i = 0; i < rig->layout.uv_triangle_count; i++) {
        struct layout one = {.pages = duplicate(rig->layout.pages, rig->layout.page_count, sizeof(struct page)),
                             .uv_triangles = duplicate(&rig->layout.uv_triangles[i], 1, sizeof(struct uv_triangle)),
                             .page_count = rig->layout.page_count,
                             .uv_triangle_count = 1};
        layout_find_texels(&one);
        sum += one.texel_count;
        layout_free(&one);
    }
    return sum == rig->layout.texel_count;
}

TEST(atlas, charts_keep_any_padding_at_every_instance)
{
    const uint32_t paddings[] = {0, 1, 2, 5};
    for (size_t i = 0; i < COUNT_OF(paddings); i++) {
        struct rig rig = rig_create(16);
        rig.job.padding = paddings[i];
        add_litter(&rig, 60);
        rig_place(&rig, splat(1));
        rig_next_mesh(&rig);
        add_litter(&rig, 40);
        for (int k = 0; k < 4; k++)
            rig_place(&rig, splat(0.7f + 0.31f * k * k));
        rig_build(&rig);
        rig_check_apart(&rig);
        CHECK(no_texel_is_shared(&rig));
        rig_free(&rig);
    }
}

TEST(atlas, charts_are_packed_by_their_shapes)
{
    struct rig rig = rig_create(64);
    add_litter(&rig, 300);
    rig_place(&rig, splat(1));
    rig_build(&rig);
    CHECK_THAT(rig_occupancy(&rig) > 0.6, "%.2f, where boxes would give under a half", rig_occupancy(&rig));
    CHECK(rig_count_shared(&rig, 0.5, 1) == 0);
    rig_free(&rig);
}

TEST(atlas, a_page_is_as_small_as_its_charts_allow)
{
    struct rig rig = rig_create(16);
    rig_floor(&rig, splat(0), 2, 2);
    rig_place(&rig, splat(1));
    rig_build(&rig);
    CHECK(rig.layout.page_count == 1 && rig.layout.pages->width == 36 && rig.layout.pages->height == 36);

    for (int i = 1; i < 13; i++)
        rig_place(&rig, splat(1));
    rig.job.lightmap_size = 107;
    rig_build(&rig);
    REQUIRE(rig.layout.page_count == 2);
    CHECK(rig.layout.pages[0].width == 104 && rig.layout.pages[1].width == 68 && rig.layout.pages[1].height == 68);
    rig_free(&rig);
}

TEST(atlas, instances_share_uvs_and_are_sized_by_their_scale)
{
    struct rig rig = rig_create(24);
    rig_box(&rig, splat(0), (vec3){1, 2, 0.5f});
    rig_place(&rig, splat(1));
    rig_place(&rig, splat(2.5f));
    rig_place(&rig, (vec3){-1, 1, 1});
    rig_place(&rig, splat(1))->texel_scale = 2;
    rig_place(&rig, splat(1))->lightmapped = false;
    rig_build(&rig);
    rig_check_apart(&rig);
    CHECK(rig.atlas.unwrap_count == 1 && rig.atlas.placement_count == 4 && rig_chart_count(&rig) == 4 * 6);
    CHECK(rig_share_stretched(&rig, 1.02) == 0);

    rig_place(&rig, (vec3){3, 0.5f, 1});
    rig_place(&rig, (vec3){-6, 1, 2});
    rig_build(&rig);
    CHECK(rig.atlas.unwrap_count == 2 && rig_share_stretched(&rig, 1.02) == 0);
    rig_free(&rig);
}

TEST(atlas, a_large_instance_does_not_inherit_a_tiny_one_s_padding)
{
    struct rig rig = rig_create(16);
    rig_box(&rig, splat(0), splat(1));
    rig_place(&rig, splat(0.01f));
    rig_place(&rig, splat(0.01f));
    rig_place(&rig, splat(2));
    rig_build(&rig);
    CHECK(rig.layout.texel_count == 2 * 6 + 6 * 32 * 32 && rig_occupancy(&rig) > 0.75);
    rig_free(&rig);
}

static bool is_near(vec3 a, vec3 b)
{
    return length3(minus(a, b)) < 1e-4f;
}

/* Counts the triangles' edges that have no opposite edge. A closed mesh has none, unless it has T-junctions. */
static size_t count_open_edges(const struct rig *rig)
{
    size_t count = 3 * rig->layout.uv_triangle_count, open = 0;
    vec3 *corners = allocate(count, sizeof *corners);
    for (size_t i = 0; i < count; i++)
        corners[i] = rig_corner(rig, &rig->layout.uv_triangles[i / 3], i % 3);
    for (size_t i = 0; i < count; i++) {
        size_t j = 0;
        while (j < count
               && !(is_near(corners[i], corners[j / 3 * 3 + (j + 1) % 3])
                    && is_near(corners[j], corners[i / 3 * 3 + (i + 1) % 3])))
            j++;
        open += j == count;
    }
    free(corners);
    return open;
}

TEST(atlas, charts_longer_than_a_page_are_cut_without_cracks)
{
    for (int kind = 0; kind < 2; kind++) {
        struct rig rig = rig_create(kind ? 50 : 16);
        rig.job.lightmap_size = 64;
        if (kind)
            rig_surface(&rig, rig_ball, 8, 5, true);
        else
            rig_box(&rig, splat(0), (vec3){9, 5, 1});
        rig_place(&rig, splat(1));
        rig_build(&rig);
        rig_check_apart(&rig);
        CHECK(rig.layout.page_count > 1 && rig.layout.uv_triangle_count > rig.model.triangle_count);
        CHECK(count_open_edges(&rig) == 0);
        CHECK(rig_share_stretched(&rig, kind ? 1.5 : 1.02) < 0.03);
        rig_free(&rig);
    }
}

TEST(atlas, a_sliver_along_a_cut_is_covered_once)
{
    struct rig rig = rig_create(16);
    const float edges[] = {0, 61.984f / 16, 62.016f / 16, 124.0f / 16};
    for (int i = 0; i < 3; i++)
        rig_floor(&rig, (vec3){edges[i], 0, 0}, edges[i + 1] - edges[i], 30);
    rig.job.lightmap_size = 64;
    rig_place(&rig, splat(1));
    rig_build(&rig);
    CHECK(rig.layout.texel_count == 124 * 480);
    rig_free(&rig);
}

TEST(atlas, a_long_wire_is_cut_at_each_of_its_instances)
{
    struct rig rig = rig_create(16);
    rig.job.lightmap_size = 512;
    rig_floor(&rig, splat(0), 0.01f, 300);
    rig_place(&rig, splat(1));
    rig_place(&rig, (vec3){-1, 1, 1});
    rig_place(&rig, splat(1.5f));
    rig_build(&rig);
    rig_check_apart(&rig);
    CHECK(rig.layout.page_count == 1);
    CHECK_NEAR(rig.layout.texel_count, 3.5 * 300 * 16, 10);
    rig_free(&rig);
}

TEST(atlas, a_density_is_chosen_that_fills_max_pages_or_a_warning_says_why_not)
{
    struct rig rig = rig_create(0);
    rig.job.lightmap_size = 256;
    add_litter(&rig, 200);
    rig_place(&rig, splat(1));
    for (rig.job.max_pages = 1; rig.job.max_pages <= 3; rig.job.max_pages += 2) {
        rig_build(&rig);
        REQUIRE(rig.layout.page_count == rig.job.max_pages);
        struct page last = rig.layout.pages[rig.job.max_pages - 1];
        CHECK(last.width * last.height > 0.75 * 256 * 256 && rig.warnings.count == 0);
    }
    rig.job.lightmap_size = 16;
    for (int i = 0; i < 100; i++) /* Objects never share texels, however small they are. */
        rig_place(&rig, splat(1));
    rig_build(&rig);
    CHECK(rig.layout.page_count > rig.job.max_pages && rig_warned(&rig, "max_pages"));

    rig.job.lightmap_size = 16384;
    rig.model.instance_count = 1;
    rig.model.primitives->triangle_count = rig.model.triangle_count = 10;
    rig_build(&rig);
    CHECK(rig.atlas.texels_per_unit == 256);
    rig_free(&rig);
}

TEST(atlas, absurd_sizes_are_refused)
{
    const vec3 sizes[] = {splat(5e4f), {1e-9f, 1e-3f, 1e3f}, splat(1e30f)};
    const double densities[] = {16, 1e6, 16};
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        struct rig rig = rig_create(densities[i]);
        rig_box(&rig, splat(0), sizes[i]);
        rig_place(&rig, splat(1));
        CHECK(!rig_try(&rig) && rig.error.fault == FAULT_INPUT && strstr(rig.error.message, "texels_per_unit"));
        rig.job.lightmap_size = 16;
        rig.job.padding = 9;
        CHECK(!rig_try(&rig) && strstr(rig.error.message, "padding"));
        rig_free(&rig);
    }
}

TEST(atlas, a_scene_with_nothing_to_lightmap_has_no_pages)
{
    struct rig rig = rig_create(0);
    rig_floor(&rig, splat(0), 1, 1);
    rig_place(&rig, splat(1))->lightmapped = false;
    rig_build(&rig);
    CHECK(rig.layout.page_count == 0 && rig.layout.texel_count == 0);
    rig_free(&rig);
}

TEST(atlas, a_damaged_atlas_is_not_laid_out)
{
    struct rig rig = rig_create(16);
    rig_box(&rig, splat(0), splat(1));
    rig_place(&rig, splat(1));
    rig_build(&rig);
    struct atlas *atlas = &rig.atlas;
    void *fields[] = {&atlas->pages->width,
                      &atlas->triangles->triangle,
                      &atlas->triangles->chart,
                      &atlas->triangles->barycentrics[1],
                      &atlas->triangles->uvs[2],
                      &atlas->unwraps->primitive,
                      &atlas->unwraps->first_triangle,
                      &atlas->unwraps->triangle_count,
                      &atlas->placements->instance,
                      &atlas->placements->unwrap,
                      &atlas->placements->page,
                      &atlas->placements->offset};
    for (size_t i = 0; i < COUNT_OF(fields); i++) {
        uint32_t sound;
        struct layout layout;
        memcpy(&sound, fields[i], sizeof sound);
        memset(fields[i], 0x7f, sizeof sound);
        CHECK_THAT(!atlas_lay_out(atlas, &rig.model, &layout, &rig.error), "damage to field %zu went unseen", i);
        memcpy(fields[i], &sound, sizeof sound);
    }
    rig_free(&rig);
}
