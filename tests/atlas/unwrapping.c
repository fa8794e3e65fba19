#include <string.h>

#include "common/memory.h"
#include "common/parallel.h"
#include "tests/atlas/rig.h"

static vec3 cone(float u, float v)
{
    return product(rig_tube(u, v), (vec3){1 - v, 1, 1 - v});
}

static vec3 ring(float u, float v)
{
    vec3 section = rig_tube(v, 0.5f);
    return plus_scaled((vec3){0, -0.4f * section.z, 0}, rig_tube(u, 0.5f), 1 + 0.4f * section.x);
}

/* Three turns of a ramp that is nearly flat, and so lies over itself from above. */
static vec3 spiral(float u, float v)
{
    return plus_scaled((vec3){0, u, 0}, rig_tube(3 * u, 0.5f), 1 + v);
}

static vec3 rock(float u, float v)
{
    vec3 at = rig_ball(u, v);
    return scaled(at, 1 + 0.2f * sinf(5 * at.x + 1) * sinf(4 * at.y) + 0.05f * sinf(13 * at.z));
}

static size_t count_flipped(const struct rig *rig)
{
    size_t count = 0;
    for (size_t i = 0; i < rig->layout.uv_triangle_count; i++)
        count += uv_triangle_area(&rig->layout.uv_triangles[i]) < 0;
    return count;
}

/* Places the current mesh once, builds, and returns the number of charts. */
static uint32_t unwrap(struct rig *rig)
{
    rig_place(rig, splat(1));
    rig_build(rig);
    rig_check_apart(rig);
    CHECK(count_flipped(rig) == 0);
    return rig_chart_count(rig);
}

TEST(atlas, curved_surfaces_lie_flat_in_few_charts)
{
    const struct {
        formula *place;
        uint32_t most_charts;
        double stretch;
    } surfaces[] = {{rig_tube, 1, 1.02}, {cone, 1, 1.02},  {rig_ball, 4, 1.45},
                    {ring, 6, 1.35},     {spiral, 6, 1.1}, {rock, 10, 1.35}};
    for (size_t i = 0; i < COUNT_OF(surfaces); i++) {
        struct rig rig = rig_create(24);
        rig_surface(&rig, surfaces[i].place, 64, 32, true);
        uint32_t charts = unwrap(&rig);
        double stretched = rig_share_stretched(&rig, surfaces[i].stretch);
        CHECK_THAT(charts <= surfaces[i].most_charts && stretched < 0.05,
                   "surface %zu has %u charts, and %.2f of it is stretched", i, charts, stretched);
        rig_free(&rig);
    }
}

TEST(atlas, a_chart_runs_on_across_primitives)
{
    struct rig rig = rig_create(16);
    rig_floor(&rig, splat(0), 1, 1);
    rig_next_primitive(&rig);
    rig_floor(&rig, (vec3){1, 0, 0}, 1, 1);
    CHECK(unwrap(&rig) == 1);
    CHECK(rig.atlas.unwrap_count == 2 && rig.layout.texel_count == 32 * 16);
    rig_free(&rig);
}

static uint32_t charts_of_column(int sides, bool smooth)
{
    struct rig rig = rig_create(16);
    rig_surface(&rig, rig_tube, sides, 1, smooth);
    uint32_t count = unwrap(&rig);
    rig_free(&rig);
    return count;
}

TEST(atlas, charts_break_at_hard_edges_that_can_be_seen)
{
    CHECK(charts_of_column(12, true) == 1);
    CHECK(charts_of_column(12, false) == 12);
    CHECK(charts_of_column(32, false) == 32);
    CHECK(charts_of_column(110, false) == 1); /* faces narrower than a texel */
    CHECK(charts_of_column(4, true) == 4);    /* right angles, whatever the normals say */
}

TEST(atlas, doubled_and_back_to_back_faces_have_their_own_texels)
{
    struct rig rig = rig_create(16);
    for (int i = 0; i < 8; i++) {
        vec3 corner = {i / 2 % 2, 0, i >= 4};
        rig_floor(&rig, corner, 1, 1);
        if (i % 2)
            rig_quad(&rig, corner, (vec3){1, 0, 0}, (vec3){0, 0, 1});
    }
    CHECK(unwrap(&rig) == 3);
    CHECK(rig.layout.texel_count == 3 * 32 * 32);
    rig_free(&rig);
}

TEST(atlas, tiles_that_partly_cover_each_other_have_their_own_texels)
{
    for (int step = 1; step < 12; step++) {
        struct rig rig = rig_create(8);
        for (int i = 0; i < 40; i++)
            rig_floor(&rig, (vec3){i * step % 5, 0, i * i / step % 4}, 1 + i / 3 % 2, 1);
        unwrap(&rig);
        rig_free(&rig);
    }
}

/* Two rooms' floors, `gap` apart, that meet in a doorway at one end. Returns whether they are in one chart. */
static bool floors_share_a_chart(float gap, bool walled)
{
    struct rig rig = rig_create(16);
    rig_floor(&rig, (vec3){-2, 0, 0}, 2, 3);
    rig_floor(&rig, (vec3){gap, 0, 0}, 2, 3);
    rig_floor(&rig, (vec3){-2, 0, 3}, 2, 1);
    rig_floor(&rig, (vec3){gap, 0, 3}, 2, 1);
    rig_floor(&rig, (vec3){0, 0, 3}, gap, 1);
    if (walled)
        rig_quad(&rig, splat(0), (vec3){0, 2, 0}, (vec3){0, 0, 3});
    unwrap(&rig);
    bool shared = rig_chart_of(&rig, 0) == rig_chart_of(&rig, 2);
    rig_free(&rig);
    return shared;
}

TEST(atlas, floors_part_at_a_wall_too_thin_for_a_filter)
{
    CHECK(floors_share_a_chart(0, false));
    CHECK(!floors_share_a_chart(0, true));
    CHECK(!floors_share_a_chart(0.0625f, false));
    CHECK(floors_share_a_chart(0.25f, false));
}

TEST(atlas, parts_smaller_than_a_texel_get_one_each)
{
    struct rig rig = rig_create(16);
    rig_box(&rig, splat(0), splat(1e-4f));
    rig_floor(&rig, (vec3){3, 0, 0}, 0.002f, 2);
    rig_floor(&rig, (vec3){0, 1, 0}, 1e-7f, 4);
    CHECK(unwrap(&rig) == 8);
    CHECK(rig.layout.texel_count == 6 + 32 + 64);
    for (size_t i = 0; i < rig.layout.uv_triangle_count; i++)
        CHECK(uv_triangle_area(&rig.layout.uv_triangles[i]) > 0.4);
    rig_free(&rig);
}

TEST(atlas, triangles_of_no_area_take_no_texels)
{
    struct rig rig = rig_create(16);
    rig_triangle(&rig, splat(5), splat(5), splat(5));
    rig_floor(&rig, splat(0), 1, 1);
    rig_triangle(&rig, splat(0), splat(1), splat(2));
    rig_triangle(&rig, (vec3){7.1f, 3.3f, 0}, (vec3){7.2f, 3.6f, 0}, (vec3){7.5f, 4.5f, 0});
    rig_triangle(&rig, splat(0), splat(NAN), splat(INFINITY));
    CHECK(unwrap(&rig) == 1);
    CHECK(rig.layout.texel_count == 16 * 16);

    rig_place(&rig, splat(0));
    rig_next_mesh(&rig);
    rig_triangle(&rig, splat(0), splat(0), splat(1));
    rig_next_primitive(&rig);
    unwrap(&rig);
    CHECK(rig.layout.texel_count == 16 * 16);
    rig_free(&rig);
}

TEST(atlas, size_and_place_in_the_world_do_not_matter)
{
    struct rig rig = rig_create(16);
    rig_surface(&rig, rock, 32, 16, true);
    uint32_t charts = unwrap(&rig), texels = rig.layout.texel_count;
    for (int power = -6; power <= 6; power += 3) {
        for (int axis = 0; axis < 3; axis++) {
            rig.model.instances->matrix[axis][axis] = pow(10, power);
            rig.model.instances->matrix[axis][3] = 2e7;
        }
        rig.job.texels_per_unit = 16 / pow(10, power);
        rig_build(&rig);
        CHECK(rig_chart_count(&rig) == charts && rig.layout.texel_count == texels);
    }
    rig_free(&rig);
}

TEST(atlas, the_bits_are_the_same_on_any_number_of_threads)
{
    struct rig rig = rig_create(0);
    rig.job.lightmap_size = 256;
    rig.job.max_pages = 3;
    rig_surface(&rig, rock, 128, 64, true);
    rig_place(&rig, (vec3){1, 3, 1});
    rig_next_mesh(&rig);
    rig_surface(&rig, ring, 24, 12, false);
    for (int i = 0; i < 3; i++)
        rig_place(&rig, splat(0.5f + 0.1f * i));
    parallel_set_threads(1);
    rig_build(&rig);
    struct layout first = rig.layout;
    rig.layout = (struct layout){0};
    parallel_set_threads(5);
    rig_build(&rig);
    parallel_set_threads(0);
    REQUIRE(first.uv_triangle_count == rig.layout.uv_triangle_count);
    CHECK(memcmp((char *)first.uv_triangles, (char *)rig.layout.uv_triangles,
                 first.uv_triangle_count * sizeof(struct uv_triangle))
          == 0);
    layout_free(&first);
    rig_free(&rig);
}
