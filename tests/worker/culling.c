/* A camera 4 m above a floor sees 4 m by 2 m of it. Halfway down hangs a board, which faces the floor. */
#include "tests/worker/harness.h"

static const float DOUBT = 1e-3f; /* metres, about an edge */

/* Negative outside the rectangle. */
static float depth_inside(vec3 point, vec2 low, vec2 high)
{
    return lesser(lesser(point.x - low.x, high.x - point.x), lesser(point.z - low.y, high.y - point.z));
}

/* Positive where the camera sees the point. The board's texels are seen only through the board. */
static float depth_in_view(vec3 point, bool board_hides)
{
    bool on_board = point.y > 1;
    float framed = depth_inside(scaled(point, on_board ? 2 : 1), (vec2){-2, -1}, (vec2){2, 1});
    float clear = on_board ? -1 : -depth_inside(point, (vec2){0.5f, 0}, (vec2){1.5f, 2});
    return board_hides ? lesser(framed, clear) : framed;
}

static void check_culling(const char *device, struct sketch_material board, bool hides)
{
    struct sketch sketch = sketch_create();
    sketch_add(&sketch, "floor", shape_floor(6, 0), NO_MATERIAL);
    sketch_add(&sketch, "board", shape_quad((vec3){0.25f, 2, 0}, (vec3){0.5f, 0, 0}, (vec3){0, 0, 1}),
               sketch_material(&sketch, board));
    struct rig *rig = rig_sketch(&sketch, "texels_per_unit: 8");
    vec3 centre = model_point(rig->pipeline->imported.model, (double[3]){0});
    struct view view = {plus(centre, (vec3){0, 4, 0}), centre, 2 * atanf(0.25f), 2};
    load_on(rig, device);
    const uint8_t *seen = ask(rig, (struct lease_spec){.kind = LEASE_CULLING, .view = view})->answer;

    struct raster raster = {0};
    uint32_t wrong = 0, visible = 0;
    for (size_t tile = 0; tile < rig->layout.tile_count; tile++) {
        raster_tile(&raster, &rig->layout, tile);
        for (const struct texel *texel = raster.texels; texel < raster.texels + raster.texel_count; texel++, seen++) {
            float depth = depth_in_view(minus(texel_middle(&rig->scene, &raster, texel).position, centre), hides);
            wrong += fabsf(depth) > DOUBT && *seen != (depth > 0);
            visible += *seen;
        }
    }
    raster_free(&raster);
    CHECK_THAT(wrong == 0, "%u texels are misjudged", wrong);
    CHECK_NEAR(visible / 64.0, hides ? 7 : 8, 0.8);
}

TEST_ON_DEVICES(worker, culling_keeps_what_is_framed_unhidden_and_facing)
{
    check_culling(device, (struct sketch_material){0}, true);
}

TEST_ON_DEVICES(worker, culling_sees_through_glass)
{
    check_culling(device, (struct sketch_material){.albedo = splat(1), .transmission = 1}, false);
}
