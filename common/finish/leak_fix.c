/* One texel cannot be right for both sides of a wall. A dark line at the wall's foot passes for a contact shadow, while
 * a bright one is a leak. So where lookups on the darker side read texels of the brighter side, those are darkened. */
#include "common/finish/band_fill.h"
#include "common/geometry/inside_test.h"
#include "common/geometry/sealed_space.h"
#include "common/memory.h"

enum {
    RADIUS = 4, /* texels: a wall that can be walked round within this has no sides to keep apart */
    SIDE = 2 * RADIUS + 1,
    MIN_ROOM = 10, /* texels of that square: a smaller side is a crack, unless it is sealed */
    POINT_COUNT = SITE_COUNT + MAX_OUTLINE_POINTS,
    MAX_SIDES = 8, /* in one texel, besides that of its samples */
};

#define LEAK_REACH 2.2f     /* texels, to the taps */
#define CUT_ERROR 0.015f    /* texels by which a cut may miss its wall */
#define MIN_FLATNESS 0.9f   /* the cosine between the normals of two texels on either side of a wall */
#define MAX_WALL_LEAN 0.35f /* the cosine between the normals of a surface and of an upright wall on it */

struct tile_fixes {
    struct light_copy *copies;
    size_t copy_count;
    struct slivers slivers;
};

struct leak_fix {
    const struct gbuffer *gbuffer;
    const struct lightmap *map;
    const uint32_t *sources;
    const struct band_fill *fill;
    struct tile_fixes *found; /* by each tile of the window */
};

/* A texel that a wall crosses or stands beside. */
struct wall_texel {
    const struct leak_fix *fix;
    const struct texel_footprint *footprint;
    struct tile_fixes *found;
    int x, y;
    struct texel_point points[POINT_COUNT]; /* its sites, then its outline */
};

/* A part of a wall texel that no wall divides. */
struct texel_side {
    const struct texel_point *point;
    unsigned points;                 /* a bit for each of the wall texel's points that is on this side */
    const struct gbuffer_texel *lit; /* the nearest texel whose samples start on this side, or NULL */
    bool reached[SIDE][SIDE];        /* the nearby texels that are connected to that one without crossing a wall */
    int room;                        /* how many those are */
};

static bool is_near(int across, int down)
{
    return abs(across) <= RADIUS && abs(down) <= RADIUS;
}

static void flood_fill(const struct wall_texel *wall_texel, struct texel_side *side, int across, int down)
{
    const struct gbuffer *gbuffer = wall_texel->fix->gbuffer;
    int x = wall_texel->x + across, y = wall_texel->y + down;
    if (!is_near(across, down) || side->reached[RADIUS + down][RADIUS + across]
        || wall_texel->fix->map->states[gbuffer_offset(gbuffer, x, y)] == TEXEL_BURIED)
        return;
    side->reached[RADIUS + down][RADIUS + across] = true;
    side->room++;
    for (int way = 0; way < 4; way++)
        if (gbuffer_adjacency(gbuffer, x, y, way) == ADJACENCY_OPEN)
            flood_fill(wall_texel, side, across + (way == 0) - (way == 2), down + (way == 1) - (way == 3));
}

/* The texel whose light a tap round (x, y) shows, if it is of the same chart. Otherwise NULL. */
static const struct gbuffer_texel *source_of(const struct leak_fix *fix, int x, int y, int tap)
{
    const struct gbuffer *gbuffer = fix->gbuffer;
    if (!gbuffer_holds(gbuffer, x + tap_dx(tap), y + tap_dy(tap)))
        return NULL;
    uint32_t source = fix->sources[gbuffer_offset(gbuffer, x + tap_dx(tap), y + tap_dy(tap))];
    return source != NONE && gbuffer->texels[source].chart == gbuffer->texels[gbuffer_offset(gbuffer, x, y)].chart
               ? &gbuffer->texels[source]
               : NULL;
}

/* The normal, turned towards `from`, of the first wall on the way to `to`; zero if there is none. */
static vec3 wall_between(const struct occluders *occluders, const struct texel_point *from,
                         const struct texel_point *to)
{
    struct ray ray = occluders_ray_between(occluders, from, to);
    struct hit hit = occluders_closest(occluders, ray);
    return hit.triangle == NONE ? splat(0) : occluders_facing_normal(occluders, ray, hit);
}

/* A round thing touches a floor, or another round thing, in a crevice and not at a wall. A leak in there does not show,
 * and a dark patch would reach far out of it. */
static bool is_past_a_crevice(const struct occluders *occluders, const struct texel_point *from,
                              const struct texel_point *to)
{
    vec3 wall = wall_between(occluders, from, to);
    if (dot3(from->normal, to->normal) > MIN_FLATNESS)
        return dot3(wall, from->normal) < -MAX_WALL_LEAN
               && dot3(wall_between(occluders, to, from), to->normal) < -MAX_WALL_LEAN;
    return !(dot3(wall, wall) > 0)
           || greater(fabsf(dot3(wall, from->normal)), fabsf(dot3(wall, to->normal))) > MAX_WALL_LEAN;
}

/* The taps that show brighter light than a side's, from beyond it. */
struct brighter_taps {
    uint32_t taps;
    const struct gbuffer_texel *brightest;
    float level; /* of that one */
};

static struct brighter_taps find_brighter_taps(const struct wall_texel *wall_texel, const struct texel_side *side,
                                               float level)
{
    const struct gbuffer *gbuffer = wall_texel->fix->gbuffer;
    const struct lightmap *map = wall_texel->fix->map;
    struct brighter_taps brighter = {0};
    for (int tap = 0; tap < TAP_COUNT; tap++) {
        const struct gbuffer_texel *source = source_of(wall_texel->fix, wall_texel->x, wall_texel->y, tap);
        if (!source || !is_brighter_than(map, source - gbuffer->texels, level))
            continue;
        size_t at = source - gbuffer->texels;
        int across = gbuffer_x_of(gbuffer, at) - wall_texel->x, down = gbuffer_y_of(gbuffer, at) - wall_texel->y;
        if (is_near(across, down) && side->reached[RADIUS + down][RADIUS + across])
            continue;
        if (is_past_a_crevice(wall_texel->footprint->occluders, side->point, &source->point))
            continue;
        brighter.taps |= 1u << tap;
        if (brightness(map->irradiance[at]) > brighter.level) {
            brighter.level = brightness(map->irradiance[at]);
            brighter.brightest = source;
        }
    }
    return brighter;
}

static uint32_t taps_of_side(const struct wall_texel *wall_texel, const struct texel_side *side)
{
    const struct gbuffer *gbuffer = wall_texel->fix->gbuffer;
    uint32_t taps = taps_at_walls(gbuffer, wall_texel->footprint, side->point)
                    | taps_at(gbuffer, wall_texel->footprint, side->point);
    for (int i = 0; i < POINT_COUNT; i++)
        if (side->points >> i & 1)
            taps |= taps_at(gbuffer, wall_texel->footprint, &wall_texel->points[i]);
    return taps;
}

/* Returns the taps that leak light into a side. A side that is merely a crack has none, since nobody sees into it. */
static uint32_t leaking_taps(const struct wall_texel *wall_texel, const struct texel_side *side, float level)
{
    const struct occluders *occluders = wall_texel->footprint->occluders;
    struct brighter_taps brighter = find_brighter_taps(wall_texel, side, level);
    if (!brighter.taps || (side->room >= MIN_ROOM && point_has_clearance(occluders, side->point)))
        return brighter.taps;
    bool sealed = level < SEALED_MAX_RATIO * brighter.level
                  && point_is_sealed_in(occluders, side->point, viewpoint_above(occluders, &brighter.brightest->point),
                                        SEALED_MIN_WIDTH);
    return sealed ? brighter.taps : 0;
}

static void fix_side(const struct wall_texel *wall_texel, struct texel_side *side)
{
    const struct gbuffer *gbuffer = wall_texel->fix->gbuffer;
    size_t from = side->lit - gbuffer->texels;
    flood_fill(wall_texel, side, gbuffer_x_of(gbuffer, from) - wall_texel->x,
               gbuffer_y_of(gbuffer, from) - wall_texel->y);
    uint32_t taps = leaking_taps(wall_texel, side, brightness(wall_texel->fix->map->irradiance[from]));
    taps &= taps ? taps_of_side(wall_texel, side) : 0;
    for (int tap = 0; tap < TAP_COUNT; tap++)
        if (taps >> tap & 1)
            APPEND(wall_texel->found->copies, wall_texel->found->copy_count,
                   (struct light_copy){(size_t)gbuffer->top * gbuffer->width + from,
                                       tap_index(gbuffer->width, wall_texel->x, wall_texel->y, tap)});
}

static void add_sliver(const struct wall_texel *wall_texel, const struct texel_side *side)
{
    const struct gbuffer *gbuffer = wall_texel->fix->gbuffer;
    struct brighter_taps brighter = find_brighter_taps(wall_texel, side, 0);
    if (!brighter.taps)
        return;
    struct slivers *slivers = &wall_texel->found->slivers;
    APPEND(slivers->items, slivers->count,
           (struct sliver){*side->point, viewpoint_above(wall_texel->footprint->occluders, &brighter.brightest->point),
                           gbuffer->page, wall_texel->footprint->texel->chart, wall_texel->x, wall_texel->y,
                           brighter.taps & taps_of_side(wall_texel, side)});
}

static bool has_own_light(const struct lightmap *map, size_t at)
{
    return map->samples[at] && map->states[at] != TEXEL_BURIED;
}

/* The nearest texel with light of its own that is in view of the point, or NULL. */
static const struct gbuffer_texel *texel_in_view(const struct wall_texel *wall_texel, const struct texel_point *point)
{
    const struct gbuffer *gbuffer = wall_texel->fix->gbuffer;
    for (int distance = 1; distance <= 2 * TAP_RADIUS * TAP_RADIUS; distance++)
        for (int tap = 0; tap < TAP_COUNT; tap++) {
            int across = tap_dx(tap), down = tap_dy(tap);
            const struct gbuffer_texel *other = gbuffer_at(gbuffer, wall_texel->x + across, wall_texel->y + down);
            if (across * across + down * down == distance && other
                && other->chart == wall_texel->footprint->texel->chart
                && has_own_light(wall_texel->fix->map, other - gbuffer->texels)
                && !occluders_block(wall_texel->footprint->occluders,
                                    occluders_ray_between(wall_texel->footprint->occluders, point, &other->point)))
                return other;
        }
    return NULL;
}

/* A chart that is cut along a wall of no thickness ends within rounding of it, on either side. */
static bool is_on_this_side(const struct occluders *occluders, const struct texel_point *point,
                            const struct texel_point *position)
{
    struct ray ray = occluders_ray_between(occluders, point, position);
    struct hit hit =
        dot3(ray.direction, ray.direction) > 0 ? occluders_closest(occluders, ray) : (struct hit){.triangle = NONE};
    if (hit.triangle == NONE)
        return true;
    vec3 beyond = minus(position->position, occluders_corners(occluders, hit.triangle).a);
    return fabsf(dot3(beyond, occluders_normal(occluders, hit.triangle))) < CUT_ERROR * position->size;
}

/* Takes the points that are on the same side as `point` out of `left`, and returns them. */
static unsigned take_points(const struct wall_texel *wall_texel, const struct texel_point *point, unsigned *left)
{
    unsigned taken = 0;
    for (int i = 0; i < POINT_COUNT; i++)
        if (*left >> i & 1 && is_on_this_side(wall_texel->footprint->occluders, point, &wall_texel->points[i]))
            taken |= 1u << i;
    *left &= ~taken;
    return taken;
}

/* Returns the points that are uncovered and not among the sites where samples start. A buried texel has all sites. */
static unsigned place_points(struct wall_texel *wall_texel, const struct texel_point *texel, unsigned own_sites)
{
    const struct occluders *occluders = wall_texel->footprint->occluders;
    footprint_sites(wall_texel->footprint, texel->size, wall_texel->points);
    bool at_border = gbuffer_count_sides(wall_texel->fix->gbuffer, wall_texel->x, wall_texel->y, ADJACENCY_NONE)
                     || !footprint_is_whole(wall_texel->footprint);
    int count =
        SITE_COUNT + footprint_outline(wall_texel->footprint, texel, at_border, wall_texel->points + SITE_COUNT);
    unsigned open = 0;
    for (int i = 0; i < count; i++)
        if (!(own_sites >> i & 1) && !point_is_covered(occluders, &wall_texel->points[i]))
            open |= 1u << i;
    return open;
}

/* Most other sides are in a solid, which one ray towards the texel's centre shows. */
static bool is_behind_a_face(const struct wall_texel *wall_texel, const struct texel_point *point)
{
    const struct gbuffer *gbuffer = wall_texel->fix->gbuffer;
    struct ray ray = occluders_ray_between(wall_texel->footprint->occluders, point,
                                           &gbuffer->texels[wall_texel->footprint->at].point);
    return occluders_hit_unpaired_back(wall_texel->footprint->occluders, ray,
                                       occluders_closest(wall_texel->footprint->occluders, ray));
}

static void fix_other_sides(const struct wall_texel *wall_texel, unsigned left)
{
    for (int tries = 0; left && tries < MAX_SIDES; tries++) {
        int seed = (uint16_t)left ? central_site(wall_texel->points, (uint16_t)left) : __builtin_ctz(left);
        struct texel_side side = {.point = &wall_texel->points[seed]};
        left &= ~(1u << seed);
        side.points = take_points(wall_texel, side.point, &left);
        if (is_behind_a_face(wall_texel, side.point))
            continue;
        side.lit = texel_in_view(wall_texel, side.point);
        if (side.lit)
            fix_side(wall_texel, &side);
        else if (!point_is_buried(wall_texel->footprint->occluders, side.point))
            add_sliver(wall_texel, &side);
    }
}

/* A texel that has sites is one that the survey found crossed. */
static bool is_at_a_wall(const struct gbuffer *gbuffer, int x, int y)
{
    const struct gbuffer_texel *texel = gbuffer_at(gbuffer, x, y);
    return texel && (texel->sites || gbuffer_count_sides(gbuffer, x, y, ADJACENCY_BLOCKED));
}

/* Many texels at walls are hidden in the dark, where there is no light to leak. */
static bool has_light_nearby(const struct leak_fix *fix, int x, int y)
{
    for (int tap = 0; tap < TAP_COUNT; tap++) {
        const struct gbuffer_texel *source = source_of(fix, x, y, tap);
        if (source && is_brighter_than(fix->map, source - fix->gbuffer->texels, 0))
            return true;
    }
    return false;
}

static uint32_t estimate_rays(void *context, int x, int y)
{
    const struct leak_fix *fix = context;
    const struct gbuffer *gbuffer = fix->gbuffer;
    size_t at = gbuffer_offset(gbuffer, x, y);
    if (!band_holds_row(fix->fill, y, 0) || !is_at_a_wall(gbuffer, x, y) || !fix->map->samples[at]
        || !has_light_nearby(fix, x, y))
        return 0;
    return gbuffer->texels[at].sites ? 2 * SITE_COUNT : NO_RAYS;
}

static void fix_texel(void *context, const struct texel_footprint *footprint)
{
    const struct leak_fix *fix = context;
    const struct gbuffer *gbuffer = fix->gbuffer;
    const struct gbuffer_texel *texel = &gbuffer->texels[footprint->at];
    int x = (int)footprint->texel->x, y = (int)footprint->texel->y;
    struct tile_fixes *found = &fix->found[gbuffer_tile_of(gbuffer, footprint->index) - gbuffer->tiles[0]];
    struct wall_texel wall_texel;
    wall_texel.fix = fix, wall_texel.footprint = footprint, wall_texel.found = found;
    wall_texel.x = x, wall_texel.y = y;
    bool lit = has_own_light(fix->map, footprint->at);
    unsigned sites = texel->sites;
    unsigned left = sites ? place_points(&wall_texel, &texel->point, sites) : 0;
    unsigned own = lit || !point_is_covered(footprint->occluders, &texel->point)
                       ? take_points(&wall_texel, &texel->point, &left)
                       : 0;
    if (lit)
        fix_side(&wall_texel, &(struct texel_side){&texel->point, sites | own, .lit = texel});
    fix_other_sides(&wall_texel, left);
}

void fix_wall_leaks(struct band_fill *fill)
{
    size_t tiles = fill->gbuffer.tile_count;
    struct leak_fix fix = {&fill->gbuffer, &fill->map, fill->sources, fill, allocate(tiles, sizeof(struct tile_fixes))};
    gbuffer_visit(&fill->gbuffer, (struct texel_visitor){estimate_rays, fix_texel, &fix, LEAK_REACH, NULL});
    for (const struct tile_fixes *found = fix.found; found < fix.found + tiles; found++) {
        for (size_t i = 0; i < found->copy_count; i++)
            APPEND(fill->copies, fill->copy_count, found->copies[i]);
        for (size_t i = 0; i < found->slivers.count; i++)
            APPEND(fill->slivers.items, fill->slivers.count, found->slivers.items[i]);
        free(found->copies);
        free(found->slivers.items);
    }
    free(fix.found);
}
