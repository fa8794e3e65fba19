#include "common/finish/band_fill.h"

#define FILL_DEPTH 1.5f /* in texels; a lookup outside a solid reads no centre deeper in it than sqrt(2) */
#define FILL_REACH 2.9f /* in texels, to the farthest that it may take its light from */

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
static const struct gbuffer_texel *open_neighbour(const struct band_fill *fill, int x, int y, int across, int down)
{
    const struct gbuffer *gbuffer = &fill->gbuffer;
    const struct gbuffer_texel *other = gbuffer_at(gbuffer, x + across, y + down);
    return other && fill->map.states[other - gbuffer->texels] != TEXEL_BURIED
                   && other->chart == gbuffer->texels[gbuffer_offset(gbuffer, x, y)].chart
               ? other
               : NULL;
}

static uint32_t estimate_rays(void *context, int x, int y)
{
    const struct band_fill *fill = context;
    if (fill->map.states[gbuffer_offset(&fill->gbuffer, x, y)] != TEXEL_BURIED
        || !band_holds_row(fill, y, GUTTER_MARGIN))
        return 0;
    uint32_t rays = 0;
    for (int i = 0; i < 25; i++)
        rays += open_neighbour(fill, x, y, i % 5 - 2, i / 5 - 2) ? 2 : 0;
    return rays;
}

/* Gives a buried texel the light of an open one, if one is near enough. Inside a wall, that is on the side that its
 * centre is nearer to. */
static void fill_buried(void *context, const struct occluders *nearby, int x, int y)
{
    const struct band_fill *fill = context;
    const struct gbuffer *gbuffer = &fill->gbuffer;
    size_t at = gbuffer_offset(gbuffer, x, y);
    const struct texel_point *buried = &gbuffer->texels[at].point;
    bool covered = point_is_covered(nearby, buried);
    float least = INFINITY;
    for (int i = 0; i < 25; i++) {
        int across = i % 5 - 2, down = i / 5 - 2;
        const struct gbuffer_texel *other = open_neighbour(fill, x, y, across, down);
        float penalty = 0.1f * sqrtf((float)(across * across + down * down));
        float depth = other ? depth_towards(nearby, buried, covered, &other->point) : INFINITY;
        if (depth <= FILL_DEPTH && depth + penalty < least) {
            least = depth + penalty;
            fill->sources[at] = other - gbuffer->texels;
        }
    }
}

void fill_buried_texels(const struct band_fill *fill)
{
    gbuffer_visit(&fill->gbuffer, (struct texel_visitor){estimate_rays, NULL, (void *)fill, FILL_REACH, fill_buried});
}
