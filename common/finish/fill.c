#include "common/finish/fill.h"

#include <assert.h>

#include "common/finish/gutter.h"
#include "common/finish/leak_fix.h"
#include "common/finish/planes.h"
#include "common/parallel.h"

#define FILL_DEPTH 1.5f /* in texels; a lookup outside a solid reads no centre deeper in it than sqrt(2) */

struct filling {
    const struct gbuffer *gbuffer;
    const struct lightmap *map;
    struct planes planes;
    uint32_t *owners;
    uint32_t *sources; /* for each texel, the texel whose light it shows, or NONE */
};

/* Returns how many texels of the way from a buried texel to another lie inside the solid, or infinity if the way
 * never leaves it. The ray runs in the opposite direction and must enter through a front face alone: where a back face
 * coincides with that, two solids only abut. */
static float depth_towards(const struct occluders *occluders, const struct texel_point *from,
                           const struct texel_point *to)
{
    struct ray ray = occluders_ray_between(occluders, to, from);
    float texels = length3(ray.direction) / from->size;
    struct hit hit = texels > 0 ? occluders_closest(occluders, ray) : (struct hit){.triangle = NONE};
    ray.t_max = hit.distance + 0.01f;
    if (hit.triangle != NONE && !occluders_any_back(occluders, ray))
        return texels * (1 - hit.distance);
    return point_is_covered(occluders, from) ? texels - 0.75f : INFINITY;
}

/* Returns the texel whose light a buried one takes, which may be itself. Inside a wall, that is on the side that its
 * centre is nearer to. */
static size_t source_of_buried(const struct filling *filling, int x, int y)
{
    const struct gbuffer *gbuffer = filling->gbuffer;
    const struct gbuffer_texel *buried = gbuffer_at(gbuffer, x, y), *source = buried;
    assert(buried);
    float least = INFINITY;
    for (int i = 0; i < 25; i++) {
        int across = i % 5 - 2, down = i / 5 - 2;
        const struct gbuffer_texel *other = gbuffer_at(gbuffer, x + across, y + down);
        if (!other || other->chart != buried->chart || filling->map->states[other - gbuffer->texels] == TEXEL_BURIED)
            continue;
        float distance = sqrtf((float)(across * across + down * down));
        float depth = depth_towards(gbuffer->occluders, &buried->point, &other->point);
        if (depth <= FILL_DEPTH && depth + 0.1f * distance < least) {
            least = depth + 0.1f * distance;
            source = other;
        }
    }
    return source - gbuffer->texels;
}

static void fill_texel_rows(void *context, size_t first, size_t end)
{
    const struct filling *filling = context;
    const struct gbuffer *gbuffer = filling->gbuffer;
    for (int y = (int)first; y < (int)end; y++)
        for (int x = 0; x < gbuffer->width; x++) {
            size_t at = (size_t)y * gbuffer->width + x;
            enum texel_state state = filling->map->states[at];
            filling->sources[at] = NONE;
            if (state == TEXEL_EMPTY)
                continue;
            filling->sources[at] = state == TEXEL_BURIED ? source_of_buried(filling, x, y) : at;
            if (filling->sources[at] != at)
                planes_copy(&filling->planes, at, filling->sources[at]);
            bool open = state == TEXEL_BAKED && filling->map->samples[at]
                        && !gbuffer_count_sides(gbuffer, x, y, ADJACENCY_BLOCKED);
            filling->owners[at] = open ? gbuffer->texels[at].chart + 1 : UNOWNED;
        }
}

uint32_t *fill_page(const struct gbuffer *gbuffer, struct lightmap *map, struct slivers *slivers)
{
    size_t area = (size_t)gbuffer->width * gbuffer->height;
    struct filling filling = {gbuffer, map, lightmap_planes(map), allocate(area, sizeof(uint32_t)),
                              allocate(area, sizeof(uint32_t))};
    parallel_for(gbuffer->height, 8, fill_texel_rows, &filling);
    fill_gutters(gbuffer, map, filling.sources, filling.owners);
    fix_wall_leaks(gbuffer, map, filling.sources, filling.owners, slivers);
    free(filling.sources);
    return filling.owners;
}
