#include "common/finish/fill.h"

#include "common/finish/gutter.h"
#include "common/finish/leak_fix.h"
#include "common/finish/planes.h"
#include "common/parallel.h"
#include "common/scratch.h"

#define FILL_DEPTH 1.5f /* in texels; a lookup outside a solid reads no centre deeper in it than sqrt(2) */
#define FILL_REACH 2.9f /* in texels, to the farthest that it may take its light from */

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
static float depth_towards(const struct occluders *occluders, const struct texel_point *from, bool covered,
                           const struct texel_point *to)
{
    struct ray ray = occluders_ray_between(occluders, to, from);
    float texels = length3(ray.direction) / from->size;
    struct hit hit = texels > 0 ? occluders_closest(occluders, ray) : (struct hit){.triangle = NONE};
    ray.t_max = hit.distance + 0.01f;
    if (hit.triangle != NONE && !occluders_any_back(occluders, ray))
        return texels * (1 - hit.distance);
    return covered ? texels - 0.75f : INFINITY;
}

/* Returns one of the 5 x 5 texels round a buried one, if it could give that its light. */
static const struct gbuffer_texel *open_neighbour(const struct filling *filling, int x, int y, int across, int down)
{
    const struct gbuffer *gbuffer = filling->gbuffer;
    const struct gbuffer_texel *other = gbuffer_at(gbuffer, x + across, y + down);
    return other && filling->map->states[other - gbuffer->texels] != TEXEL_BURIED
                   && other->chart == gbuffer->texels[gbuffer_offset(gbuffer, x, y)].chart
               ? other
               : NULL;
}

static uint32_t estimate_rays(void *context, int x, int y)
{
    const struct filling *filling = context;
    uint32_t rays = 0;
    for (int i = 0; i < 25 && filling->map->states[gbuffer_offset(filling->gbuffer, x, y)] == TEXEL_BURIED; i++)
        rays += open_neighbour(filling, x, y, i % 5 - 2, i / 5 - 2) ? 2 : 0;
    return rays;
}

/* Gives a buried texel the light of an open one, if one is near enough. Inside a wall, that is on the side that its
 * centre is nearer to. */
static void fill_buried(void *context, const struct occluders *nearby, int x, int y)
{
    const struct filling *filling = context;
    const struct gbuffer *gbuffer = filling->gbuffer;
    size_t at = gbuffer_offset(gbuffer, x, y);
    const struct texel_point *buried = &gbuffer->texels[at].point;
    bool covered = point_is_covered(nearby, buried);
    float least = INFINITY;
    for (int i = 0; i < 25; i++) {
        int across = i % 5 - 2, down = i / 5 - 2;
        const struct gbuffer_texel *other = open_neighbour(filling, x, y, across, down);
        float penalty = 0.1f * sqrtf((float)(across * across + down * down));
        float depth = other ? depth_towards(nearby, buried, covered, &other->point) : INFINITY;
        if (depth <= FILL_DEPTH && depth + penalty < least) {
            least = depth + penalty;
            filling->sources[at] = other - gbuffer->texels;
        }
    }
    planes_copy(&filling->planes, at, filling->sources[at]);
}

static void find_owners(void *context, size_t first, size_t end)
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
            filling->sources[at] = at;
            bool open = state == TEXEL_BAKED && filling->map->samples[at]
                        && !gbuffer_count_sides(gbuffer, x, y, ADJACENCY_BLOCKED);
            filling->owners[at] = open ? gbuffer->texels[at].chart + 1 : UNOWNED;
        }
}

uint32_t *fill_page(const struct gbuffer *gbuffer, struct lightmap *map, struct slivers *slivers)
{
    size_t area = (size_t)gbuffer->width * gbuffer->height;
    struct filling filling = {gbuffer, map, lightmap_planes(map), allocate(area, sizeof(uint32_t)),
                              scratch_allocate(area, sizeof(uint32_t))};
    parallel_for(gbuffer->height, 8, find_owners, &filling);
    gbuffer_visit(gbuffer, (struct texel_visitor){estimate_rays, NULL, &filling, FILL_REACH, fill_buried});
    fill_gutters(gbuffer, map, filling.sources, filling.owners);
    fix_wall_leaks(gbuffer, map, filling.sources, filling.owners, slivers);
    scratch_free(filling.sources);
    return filling.owners;
}
