#include "coordinator/finish/fill.h"

#include "common/parallel.h"
#include "coordinator/finish/planes.h"
#include "coordinator/finish/shield.h"

#define FILL_DEPTH 1.5f /* texels from a solid's edge: a lookup outside it reads no centre deeper than root 2 */

struct filling {
    const struct plot *plot;
    const struct lightmap *map;
    struct planes planes;
    uint32_t *owners;
    uint32_t *sources; /* for each texel, the one whose light it shows */
};

/* How many texels of the way from a buried texel to another lie inside; infinite if it never comes out.
 * The ray runs the other way and must enter by a front alone: where a back lies too, two solids merely abut. */
static float depth_towards(const struct ground *ground, const struct stand *from, const struct stand *to)
{
    struct ray ray = ground_path(ground, to, from);
    float texels = length3(ray.direction) / from->size;
    struct hit hit = texels > 0 ? tracer_closest(ground->tracer, ray) : (struct hit){.triangle = NONE};
    ray.reach = hit.distance + 0.01f;
    if (hit.triangle != NONE && !tracer_meets_back(ground->tracer, ray))
        return texels * (1 - hit.distance);
    return ground_covers(ground, from) ? texels - 0.75f : INFINITY;
}

/* A wall has two sides, and a texel in it takes the light of the one that its centre is nearer to. */
static size_t source_of_buried(const struct filling *filling, int x, int y)
{
    const struct plot *plot = filling->plot;
    const struct anchor *buried = plot_anchor(plot, x, y), *source = buried;
    float least = INFINITY;
    for (int i = 0; i < 25; i++) {
        int across = i % 5 - 2, down = i / 5 - 2;
        const struct anchor *other = plot_anchor(plot, x + across, y + down);
        if (!other || other->chart != buried->chart || filling->map->states[other - plot->anchors] == TEXEL_BURIED)
            continue;
        float distance = sqrtf((float)(across * across + down * down));
        float depth = depth_towards(plot->ground, &buried->stand, &other->stand);
        if (depth <= FILL_DEPTH && depth + 0.1f * distance < least) {
            least = depth + 0.1f * distance;
            source = other;
        }
    }
    return source - plot->anchors;
}

static void fill_texel_rows(void *context, size_t first, size_t end)
{
    const struct filling *filling = context;
    const struct plot *plot = filling->plot;
    for (int y = (int)first; y < (int)end; y++)
        for (int x = 0; x < plot->width; x++) {
            size_t at = (size_t)y * plot->width + x;
            enum texel_state state = filling->map->states[at];
            if (state == TEXEL_EMPTY)
                continue;
            filling->sources[at] = state == TEXEL_BURIED ? source_of_buried(filling, x, y) : at;
            if (filling->sources[at] != at)
                planes_copy(&filling->planes, at, filling->sources[at]);
            bool open = state == TEXEL_BAKED && filling->map->samples[at] && !plot_count_bonds(plot, x, y, BOND_WALLED);
            filling->owners[at] = open ? plot->anchors[at].chart + 1 : UNOWNED;
        }
}

/* Half the side of the least square about a point that touches the facet. */
static float square_distance(const struct facet *facet, vec2 point)
{
    vec2 at[3];
    for (int i = 0; i < 3; i++)
        at[i] = (vec2){facet->places[i].x - point.x, facet->places[i].y - point.y};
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

/* From a point to the facets of a texel's chart in that texel's tile. */
static float chart_distance(const struct layout *layout, const struct anchor *anchor, vec2 point)
{
    const struct tile *tile = &layout->tiles[layout_tile_of(layout, anchor->index)];
    float least = INFINITY;
    for (uint32_t i = 0; i < tile->facet_count; i++) {
        const struct facet *facet = &layout->facets[layout->tile_facets[tile->first_facet + i]];
        if (facet->chart == anchor->chart)
            least = lesser(square_distance(facet, point), least);
    }
    return least;
}

/* Between two charts, a gutter texel goes to the one whose lookups can reach it. */
static uint32_t nearest_chart(const struct layout *layout, const struct anchor *const *round, int count, vec2 centre)
{
    bool contested = false;
    for (int i = 1; i < count; i++)
        contested |= round[i]->chart != round[0]->chart;
    uint32_t chart = round[0]->chart;
    float least = INFINITY;
    for (int i = 0; i < count && contested; i++) {
        float distance = chart_distance(layout, round[i], centre);
        if (distance < least) {
            least = distance;
            chart = round[i]->chart;
        }
    }
    return chart;
}

static void fill_gutter(const struct filling *filling, int x, int y)
{
    static const int steps[8][2] = {{-1, 0}, {1, 0}, {0, -1}, {0, 1}, {-1, -1}, {1, -1}, {-1, 1}, {1, 1}};
    const struct plot *plot = filling->plot;
    const struct anchor *round[8];
    float claims[8], strongest = 0;
    int count = 0;
    for (int i = 0; i < 8; i++) {
        round[count] = plot_anchor(plot, x + steps[i][0], y + steps[i][1]);
        if (round[count]) {
            claims[count] = round[count]->coverage + (i < 4);
            count++;
        }
    }
    if (!count)
        return;
    uint32_t chart = nearest_chart(plot->layout, round, count, (vec2){x + 0.5f, y + 0.5f});
    size_t at = (size_t)y * plot->width + x, source = at;
    for (int i = 0; i < count; i++)
        if (round[i]->chart == chart && claims[i] > strongest) {
            strongest = claims[i];
            source = round[i] - plot->anchors;
        }
    planes_copy(&filling->planes, at, source);
    filling->owners[at] = filling->owners[source];
}

static void fill_gutter_rows(void *context, size_t first, size_t end)
{
    const struct filling *filling = context;
    for (size_t y = first; y < end; y++)
        for (int x = 0; x < filling->plot->width; x++)
            if (filling->map->states[y * filling->plot->width + x] == TEXEL_EMPTY)
                fill_gutter(filling, x, (int)y);
}

uint32_t *fill_page(const struct plot *plot, struct lightmap *map)
{
    size_t area = (size_t)plot->width * plot->height;
    struct filling filling = {plot, map, lightmap_planes(map), allocate(area, sizeof(uint32_t)),
                              allocate(area, sizeof(uint32_t))};
    parallel_for(plot->height, 8, fill_texel_rows, &filling);
    shield_dark_sides(plot, map, filling.sources, filling.owners);
    free(filling.sources);
    parallel_for(plot->height, 8, fill_gutter_rows, &filling);
    return filling.owners;
}
