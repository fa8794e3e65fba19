#include "common/memory.h"
#include "tests/atlas/rig.h"

/* Returns whether every corner of the instance's chart triangles has the UV that the mesh has at that point. */
static bool is_kept(const struct rig *rig, uint32_t instance)
{
    const struct atlas *atlas = &rig->atlas;
    const vec2 *given = rig->model.primitives[rig->model.instances[instance].primitive].lightmap_uvs;
    bool kept = given != NULL;
    for (size_t i = 0; kept && i < atlas->placement_count; i++) {
        struct unwrap unwrap = atlas->unwraps[atlas->placements[i].unwrap];
        for (uint32_t k = 0; atlas->placements[i].instance == instance && k < 3 * unwrap.triangle_count; k++) {
            const struct chart_triangle *chart_triangle = &atlas->triangles[unwrap.first_triangle + k / 3];
            const vec2 *corners = given + 3 * chart_triangle->triangle;
            vec2 wanted = interpolate2(corners[0], corners[1], corners[2], chart_triangle->barycentrics[k % 3]);
            kept &= hypotf(wanted.x - chart_triangle->uvs[k % 3].x, wanted.y - chart_triangle->uvs[k % 3].y) < 3e-7f;
        }
    }
    return kept;
}

/* Square shelves of side 1, in a row in UV with each `side` wide, and `gap` between them. */
static void add_shelves(struct rig *rig, int count, vec2 corner, vec2 side, float gap)
{
    for (int i = 0; i < count; i++) {
        rig_floor(rig, (vec3){0, i, 0}, 1, 1);
        rig_quad_uvs(rig, (vec2){corner.x + i * (side.x + gap), corner.y}, side);
    }
}

TEST(atlas, sound_uvs_are_kept_in_just_the_rectangle_they_use)
{
    struct rig rig = rig_create(16);
    add_shelves(&rig, 2, (vec2){0.6f, 0.3f}, (vec2){0.04f, 0.08f}, 0.01f); /* for a part of an oblong image */
    rig_place(&rig, splat(1));
    rig_build(&rig);
    rig_check_apart(&rig);
    CHECK(is_kept(&rig, 0) && rig.warnings.count == 0 && rig_chart_count(&rig) == 2);
    CHECK(rig.layout.pages->width == 40 && rig.layout.pages->height == 20);

    rig_place(&rig, splat(-3));
    rig_place(&rig, splat(1))->uvs = UVS_GENERATE;
    rig_build(&rig);
    CHECK(is_kept(&rig, 0) && is_kept(&rig, 1) && !is_kept(&rig, 2) && rig.warnings.count == 0);
    CHECK(rig.atlas.unwrap_count == 2 && rig_share_stretched(&rig, 1.02) == 0);
    rig_free(&rig);
}

TEST(atlas, close_uvs_are_widened_and_then_given_up)
{
    struct rig rig = rig_create(16);
    add_shelves(&rig, 8, (vec2){0, 0}, (vec2){0.1f, 0.1f}, 0.007f);
    rig_place(&rig, splat(1));
    rig_build(&rig);
    CHECK(is_kept(&rig, 0) && rig.warnings.count == 0);
    CHECK(rig_share_stretched(&rig, 1.2) == 1 && rig_share_stretched(&rig, 2.02) == 0);

    rig_place(&rig, splat(0.1f));
    rig_build(&rig);
    CHECK(is_kept(&rig, 0) && !is_kept(&rig, 1) && rig_warned(&rig, "share texels"));
    rig_free(&rig);
}

TEST(atlas, a_few_flaws_do_not_cost_a_mesh_its_uvs)
{
    struct rig rig = rig_create(16);
    add_shelves(&rig, 4, (vec2){0, 0}, (vec2){0.2f, 0.2f}, 0.05f);
    for (int i = 0; i < 10; i++) {
        rig_floor(&rig, (vec3){2, i, 0}, 0.05f, 0.05f);
        rig_quad_uvs(&rig, (vec2){0.1f, 0.1f}, (vec2){i ? 0 : 0.01f, 0.01f});
    }
    rig_place(&rig, splat(1));
    rig_build(&rig);
    CHECK(is_kept(&rig, 0) && rig.warnings.count == 0);
    rig_free(&rig);
}

TEST(atlas, unusable_uvs_are_replaced_with_a_warning_that_names_the_object)
{
    /* Where a mesh's second primitive lies, when the first is in the square from (0, 0) to (0.4, 0.4). */
    const struct {
        vec2 corner, size;
        const char *flaw;
        bool can_be_forced;
    } cases[] = {{{0, 0}, {0.4f, 0.4f}, "overlap", true},     {{0.6f, 0}, {-0.4f, 0.4f}, "overlap", true},
                 {{0.5f, 0}, {0, 0}, "no area", true},        {{0.5f, 0}, {0.05f, 0.05f}, "uneven", true},
                 {{9, 9}, {0.4f, 0.4f}, "scattered", true},   {{NAN, 0}, {0.4f, 0.4f}, "not all finite", false},
                 {{0, 0}, {0, 0}, "missing from some", false}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct rig rig = rig_create(16);
        add_shelves(&rig, 1, (vec2){0, 0}, (vec2){0.4f, 0.4f}, 0);
        rig_next_primitive(&rig);
        rig_floor(&rig, splat(2), 1, 1);
        if (i + 1 < COUNT_OF(cases))
            rig_quad_uvs(&rig, cases[i].corner, cases[i].size);
        struct instance *instances = rig_place(&rig, splat(1));
        rig_build(&rig);
        rig_check_apart(&rig);
        CHECK_THAT(!is_kept(&rig, 0) && rig_warned(&rig, cases[i].flaw) && rig_warned(&rig, "'thing'"), "case %zu", i);
        CHECK(rig.layout.texel_count == 2 * 16 * 16);

        instances[0].uvs = instances[1].uvs = UVS_KEEP;
        rig_build(&rig);
        CHECK(is_kept(&rig, 0) == cases[i].can_be_forced && rig_warned(&rig, "are kept") == cases[i].can_be_forced);
        rig_free(&rig);
    }
}

TEST(atlas, kept_uvs_larger_than_a_page_are_cut_and_keep_their_values)
{
    struct rig rig = rig_create(100);
    rig.job.lightmap_size = 64;
    add_shelves(&rig, 2, (vec2){0, 0}, (vec2){0.45f, 0.45f}, 0.1f);
    rig_place(&rig, splat(1));
    rig_build(&rig);
    rig_check_apart(&rig);
    CHECK(is_kept(&rig, 0) && rig.layout.page_count > 1 && rig_share_stretched(&rig, 1.03) == 0);
    rig_free(&rig);
}

TEST(atlas, a_small_island_that_overlaps_costs_a_large_mesh_its_uvs)
{
    /* Two parts of 0.25 by `depth`, beside a floor of 8 x 8 whose UVs reach from (0, 0) to (0.8, 0.8). */
    const struct {
        float depth, height; /* the second's height; the first is at 1 */
        vec2 corner;         /* of the second's UVs; the first's is (0.85, 0) */
        bool kept;
    } cases[] = {{0.25f, 2, {0.85f, 0.1f}, true},     {0.25f, 2, {0.85f, 0}, false}, {0.25f, 2, {0.4f, 0.4f}, false},
                 {0.25f, 2, {0.85f, 0.0175f}, false}, {0.04f, 2, {0.85f, 0}, false}, {0.25f, 1, {0.85f, 0}, true}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct rig rig = rig_create(24);
        rig_floor(&rig, splat(0), 8, 8);
        rig_quad_uvs(&rig, (vec2){0, 0}, (vec2){0.8f, 0.8f});
        for (int part = 0; part < 2; part++) {
            rig_quad(&rig, (vec3){0, part ? cases[i].height : 1, 0}, (vec3){0, 0, 0.25f}, (vec3){cases[i].depth, 0, 0});
            rig_quad_uvs(&rig, part ? cases[i].corner : (vec2){0.85f, 0}, (vec2){0.025f, cases[i].depth / 10});
        }
        rig_place(&rig, splat(1));
        rig_build(&rig);
        CHECK_THAT(is_kept(&rig, 0) == cases[i].kept && rig_warned(&rig, "overlap") != cases[i].kept, "case %zu", i);
        rig_free(&rig);
    }
}
