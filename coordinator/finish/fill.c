#include "coordinator/finish/fill.h"

#include "common/parallel.h"
#include "coordinator/finish/gutter.h"
#include "coordinator/finish/planes.h"
#include "coordinator/finish/shield.h"

#define FILL_DEPTH 1.5f /* texels from a solid's edge: a lookup outside it reads no centre deeper than root 2 */

struct filling {
    const struct plot *plot;
    const struct lightmap *map;
    struct planes planes;
    uint32_t *owners;
    uint32_t *sources; /* for each texel, the one whose light it shows, or NONE */
};

/* How many texels of the way from a buried texel to another lie inside; infinite if it never comes out.
 * The ray runs the other way and must enter by a front alone: where a back lies too, two solids merely abut. */
static float depth_towards(const struct ground *ground, const struct stand *from, const struct stand *to)
{
    struct ray ray = ground_path(ground, to, from);
    float texels = length3(ray.direction) / from->size;
    struct hit hit = texels > 0 ? ground_closest(ground, ray) : (struct hit){.triangle = NONE};
    ray.t_max = hit.distance + 0.01f;
    if (hit.triangle != NONE && !tracer_hits_back_face(ground->tracer, ray))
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
            filling->sources[at] = NONE;
            if (state == TEXEL_EMPTY)
                continue;
            filling->sources[at] = state == TEXEL_BURIED ? source_of_buried(filling, x, y) : at;
            if (filling->sources[at] != at)
                planes_copy(&filling->planes, at, filling->sources[at]);
            bool open = state == TEXEL_BAKED && filling->map->samples[at] && !plot_count_bonds(plot, x, y, BOND_WALLED);
            filling->owners[at] = open ? plot->anchors[at].chart + 1 : UNOWNED;
        }
}

uint32_t *fill_page(const struct plot *plot, struct lightmap *map, struct strays *strays)
{
    size_t area = (size_t)plot->width * plot->height;
    struct filling filling = {plot, map, lightmap_planes(map), allocate(area, sizeof(uint32_t)),
                              allocate(area, sizeof(uint32_t))};
    parallel_for(plot->height, 8, fill_texel_rows, &filling);
    fill_gutters(plot, map, filling.sources, filling.owners);
    shield_dark_sides(plot, map, filling.sources, filling.owners, strays);
    free(filling.sources);
    return filling.owners;
}
