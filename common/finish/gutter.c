#include <assert.h>

#include "common/finish/band_fill.h"

/* Returns the Chebyshev distance from a point to a UV triangle, by the separating axis test. */
static float square_distance(const struct uv_triangle *uv_triangle, vec2 point)
{
    vec2 at[3];
    for (int i = 0; i < 3; i++)
        at[i] = (vec2){uv_triangle->page_coords[i].x - point.x, uv_triangle->page_coords[i].y - point.y};
    float distance = 0;
    for (int i = 0; i < 5; i++) {
        vec2 axis = i < 3 ? (vec2){at[(i + 1) % 3].y - at[i].y, at[i].x - at[(i + 1) % 3].x} : (vec2){i == 3, i == 4};
        float a = axis.x * at[0].x + axis.y * at[0].y, b = axis.x * at[1].x + axis.y * at[1].y,
              c = axis.x * at[2].x + axis.y * at[2].y;
        float gap = greater(lesser(a, lesser(b, c)), -greater(a, greater(b, c)));
        distance = greater(gap / (fabsf(axis.x) + fabsf(axis.y)), distance);
    }
    return distance;
}

/* Returns the distance from a point to the UV triangles that are in a texel's chart and tile. */
static float chart_distance(const struct gbuffer *gbuffer, const struct gbuffer_texel *texel, vec2 point)
{
    const struct layout *layout = gbuffer->layout;
    const struct tile *tile = &layout->tiles[gbuffer_tile_of(gbuffer, texel->index)];
    float least = INFINITY;
    for (uint32_t i = 0; i < tile->uv_triangle_count; i++) {
        const struct uv_triangle *uv_triangle =
            &layout->uv_triangles[layout->tile_triangles[tile->first_tile_triangle + i]];
        if (uv_triangle->chart == texel->chart)
            least = lesser(square_distance(uv_triangle, point), least);
    }
    return least;
}

/* A gutter texel between two charts goes to the nearer, whose lookups can read it. */
static uint32_t nearest_chart(const struct gbuffer *gbuffer, const struct gbuffer_texel *const *neighbours, int count,
                              vec2 centre)
{
    assert(count > 0);
    bool contested = false;
    for (int i = 1; i < count; i++)
        contested |= neighbours[i]->chart != neighbours[0]->chart;
    uint32_t chart = neighbours[0]->chart;
    float least = INFINITY;
    for (int i = 0; i < count && contested; i++) {
        float distance = chart_distance(gbuffer, neighbours[i], centre);
        if (distance < least) {
            least = distance;
            chart = neighbours[i]->chart;
        }
    }
    return chart;
}

static void fill_gutter(const struct band_fill *fill, int x, int y)
{
    static const int steps[8][2] = {{-1, 0}, {1, 0}, {0, -1}, {0, 1}, {-1, -1}, {1, -1}, {-1, 1}, {1, 1}};
    const struct gbuffer *gbuffer = &fill->gbuffer;
    const struct gbuffer_texel *neighbours[8];
    float scores[8], strongest = 0;
    int count = 0;
    for (int i = 0; i < 8; i++) {
        int across = x + steps[i][0], down = y + steps[i][1];
        if (gbuffer_holds(gbuffer, across, down)
            && fill->map.states[gbuffer_offset(gbuffer, across, down)] != TEXEL_EMPTY) {
            neighbours[count] = &gbuffer->texels[gbuffer_offset(gbuffer, across, down)];
            scores[count] = neighbours[count]->coverage + (i < 4);
            count++;
        }
    }
    if (!count)
        return;
    uint32_t chart = nearest_chart(gbuffer, neighbours, count, (vec2){x + 0.5f, y + 0.5f});
    size_t at = gbuffer_offset(gbuffer, x, y), source = at;
    for (int i = 0; i < count; i++)
        if (neighbours[i]->chart == chart && scores[i] > strongest) {
            strongest = scores[i];
            source = neighbours[i] - gbuffer->texels;
        }
    fill->sources[at] = fill->sources[source];
    fill->owners[at] = fill->owners[source];
}

void fill_gutters(const struct band_fill *fill)
{
    const struct gbuffer *gbuffer = &fill->gbuffer;
    for (int y = gbuffer->top; y < gbuffer->top + gbuffer->height; y++)
        for (int x = 0; x < gbuffer->width && band_holds_row(fill, y, LEAK_MARGIN); x++)
            if (fill->map.states[gbuffer_offset(gbuffer, x, y)] == TEXEL_EMPTY)
                fill_gutter(fill, x, y);
}
