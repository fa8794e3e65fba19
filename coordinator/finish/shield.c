/* One texel cannot be right for two sides. A dark foot passes for a contact shadow, where a bright one is a leak. So
 * each side of a wall in or beside a texel claims the brighter texels of other sides that its lookups read. */
#include "coordinator/finish/shield.h"

#include "common/parallel.h"
#include "coordinator/finish/planes.h"
#include "coordinator/survey/burial.h"
#include "coordinator/survey/nook.h"

enum {
    RADIUS = 4, /* texels: a wall that can be walked round within this has no sides to keep apart */
    SIDE = 2 * RADIUS + 1,
    LEAST_ROOM = 10, /* texels of that square: a smaller side is a crack, unless it is sealed */
    POINT_COUNT = SITE_COUNT + MOST_OUTLINE,
    MOST_SIDES = 8, /* in one texel, besides that of its samples */
};

#define CUT_ERROR 0.015f     /* texels by which a cut may miss its wall */
#define LEAST_FLATNESS 0.9f  /* the cosine between the normals of two texels on either side of a wall */
#define MOST_WALL_LEAN 0.35f /* the cosine between the normals of a surface and of an upright wall on it */

struct claim {
    uint32_t from, to; /* on the page */
};

struct findings {
    struct claim *claims;
    size_t claim_count;
    struct strays strays;
};

struct shielding {
    const struct plot *plot;
    const struct lightmap *map;
    const uint32_t *sources;
    struct findings *found; /* by each tile of the page */
};

/* A texel that a wall crosses or stands beside. */
struct claimant {
    const struct shielding *shielding;
    const struct parcel *parcel;
    struct findings *found;
    int x, y;
    struct stand points[POINT_COUNT]; /* its sites, then its outline */
};

/* A part of it that no wall divides. */
struct side {
    const struct stand *stand;
    unsigned points;          /* a bit for each of the claimant's that is on it */
    const struct anchor *lit; /* the nearest texel whose samples start on this side, or NULL */
    bool reached[SIDE][SIDE]; /* the texels round the claimant that open ground leads to from that one */
    int room;                 /* how many those are */
};

static bool is_near(int across, int down)
{
    return abs(across) <= RADIUS && abs(down) <= RADIUS;
}

static void walk(const struct claimant *claimant, struct side *side, int across, int down)
{
    const struct plot *plot = claimant->shielding->plot;
    int x = claimant->x + across, y = claimant->y + down;
    if (!is_near(across, down) || side->reached[RADIUS + down][RADIUS + across]
        || claimant->shielding->map->states[(size_t)y * plot->width + x] == TEXEL_BURIED)
        return;
    side->reached[RADIUS + down][RADIUS + across] = true;
    side->room++;
    for (int way = 0; way < 4; way++)
        if (plot_bond(plot, x, y, way) == BOND_OPEN)
            walk(claimant, side, across + (way == 0) - (way == 2), down + (way == 1) - (way == 3));
}

/* The texel of the claimant's chart whose light a tap shows, or NULL. */
static const struct anchor *source_of(const struct claimant *claimant, int tap)
{
    const struct plot *plot = claimant->shielding->plot;
    int x = claimant->x + tap_across(tap), y = claimant->y + tap_down(tap);
    if (x < 0 || y < 0 || x >= plot->width || y >= plot->height)
        return NULL;
    uint32_t source = claimant->shielding->sources[(size_t)y * plot->width + x];
    return source != NONE && plot->anchors[source].chart == claimant->parcel->texel->chart ? &plot->anchors[source]
                                                                                           : NULL;
}

/* The normal, turned towards `from`, of the first wall on the way to `to`; zero if there is none. */
static vec3 wall_between(const struct ground *ground, const struct stand *from, const struct stand *to)
{
    struct ray ray = ground_path(ground, from, to);
    struct hit hit = ground_closest(ground, ray);
    return hit.triangle == NONE ? splat(0) : ground_facing_normal(ground, ray, hit);
}

/* A round thing touches a floor, or another round thing, in a crevice and not at a wall. A leak in there does not show,
 * and a dark patch would reach far out of it. */
static bool is_past_a_crevice(const struct ground *ground, const struct stand *from, const struct stand *to)
{
    vec3 wall = wall_between(ground, from, to);
    if (dot3(from->normal, to->normal) > LEAST_FLATNESS)
        return dot3(wall, from->normal) < -MOST_WALL_LEAN
               && dot3(wall_between(ground, to, from), to->normal) < -MOST_WALL_LEAN;
    return !(dot3(wall, wall) > 0)
           || greater(fabsf(dot3(wall, from->normal)), fabsf(dot3(wall, to->normal))) > MOST_WALL_LEAN;
}

/* The taps that show brighter light than a side's, from beyond it. */
struct light_importances {
    uint32_t taps;
    const struct anchor *brightest;
    float level; /* of that one */
};

static struct light_importances light_importances_at(const struct claimant *claimant, const struct side *side,
                                                     float level)
{
    const struct plot *plot = claimant->shielding->plot;
    const struct lightmap *map = claimant->shielding->map;
    struct light_importances rivals = {0};
    for (int tap = 0; tap < TAP_COUNT; tap++) {
        const struct anchor *source = source_of(claimant, tap);
        if (!source || !outshines(map, source - plot->anchors, level))
            continue;
        size_t at = source - plot->anchors;
        int across = (int)(at % plot->width) - claimant->x, down = (int)(at / plot->width) - claimant->y;
        if (is_near(across, down) && side->reached[RADIUS + down][RADIUS + across])
            continue;
        if (is_past_a_crevice(plot->ground, side->stand, &source->stand))
            continue;
        rivals.taps |= 1u << tap;
        if (brightness(map->irradiance[at]) > rivals.level) {
            rivals.level = brightness(map->irradiance[at]);
            rivals.brightest = source;
        }
    }
    return rivals;
}

static uint32_t taps_of_side(const struct claimant *claimant, const struct side *side)
{
    const struct plot *plot = claimant->shielding->plot;
    uint32_t taps = taps_at_walls(plot, claimant->parcel, side->stand) | taps_at(plot, claimant->parcel, side->stand);
    for (int i = 0; i < POINT_COUNT; i++)
        if (side->points >> i & 1)
            taps |= taps_at(plot, claimant->parcel, &claimant->points[i]);
    return taps;
}

/* A side that is merely a crack claims nothing. */
static uint32_t claimable_taps(const struct claimant *claimant, const struct side *side, float level)
{
    const struct ground *ground = claimant->shielding->plot->ground;
    struct light_importances rivals = light_importances_at(claimant, side, level);
    if (!rivals.taps || (side->room >= LEAST_ROOM && ground_is_roomy(ground, side->stand)))
        return rivals.taps;
    bool sealed =
        level < SEALED_SHARE * rivals.level
        && ground_is_sealed(ground, side->stand, ground_lookout(ground, &rivals.brightest->stand), SEALED_BREADTH);
    return sealed ? rivals.taps : 0;
}

static void shield_side(const struct claimant *claimant, struct side *side)
{
    const struct plot *plot = claimant->shielding->plot;
    size_t from = side->lit - plot->anchors;
    walk(claimant, side, (int)(from % plot->width) - claimant->x, (int)(from / plot->width) - claimant->y);
    uint32_t taps = claimable_taps(claimant, side, brightness(claimant->shielding->map->irradiance[from]));
    taps &= taps ? taps_of_side(claimant, side) : 0;
    for (int tap = 0; tap < TAP_COUNT; tap++)
        if (taps >> tap & 1)
            APPEND(claimant->found->claims, claimant->found->claim_count,
                   (struct claim){from, tap_place(plot->width, claimant->x, claimant->y, tap)});
}

static void add_stray(const struct claimant *claimant, const struct side *side)
{
    const struct plot *plot = claimant->shielding->plot;
    struct light_importances rivals = light_importances_at(claimant, side, 0);
    if (!rivals.taps)
        return;
    struct strays *strays = &claimant->found->strays;
    APPEND(strays->items, strays->count,
           (struct stray){*side->stand, ground_lookout(plot->ground, &rivals.brightest->stand),
                          plot->layout->tiles[plot->first_tile].page, claimant->parcel->texel->chart, claimant->x,
                          claimant->y, rivals.taps & taps_of_side(claimant, side)});
}

static bool has_own_light(const struct lightmap *map, size_t at)
{
    return map->samples[at] && map->states[at] != TEXEL_BURIED;
}

/* The nearest texel with light of its own that is in view of the stand, or NULL. */
static const struct anchor *texel_in_view(const struct claimant *claimant, const struct stand *stand)
{
    const struct plot *plot = claimant->shielding->plot;
    for (int distance = 1; distance <= 2 * TAP_RADIUS * TAP_RADIUS; distance++)
        for (int tap = 0; tap < TAP_COUNT; tap++) {
            int across = tap_across(tap), down = tap_down(tap);
            const struct anchor *other = plot_anchor(plot, claimant->x + across, claimant->y + down);
            if (across * across + down * down == distance && other && other->chart == claimant->parcel->texel->chart
                && has_own_light(claimant->shielding->map, other - plot->anchors)
                && !ground_stops(plot->ground, ground_path(plot->ground, stand, &other->stand)))
                return other;
        }
    return NULL;
}

/* A chart that is cut along a wall of no thickness ends within rounding of it, on either side. */
static bool is_on_this_side(const struct ground *ground, const struct stand *stand, const struct stand *point)
{
    struct ray ray = ground_path(ground, stand, point);
    struct hit hit =
        dot3(ray.direction, ray.direction) > 0 ? ground_closest(ground, ray) : (struct hit){.triangle = NONE};
    if (hit.triangle == NONE)
        return true;
    vec3 beyond = minus(point->position, ground_corners(ground, hit.triangle).a);
    return fabsf(dot3(beyond, ground_normal(ground, hit.triangle))) < CUT_ERROR * point->size;
}

/* Takes the points that are on the stand's side out of `left`, and returns them. */
static unsigned take_points(const struct claimant *claimant, const struct stand *stand, unsigned *left)
{
    unsigned taken = 0;
    for (int i = 0; i < POINT_COUNT; i++)
        if (*left >> i & 1 && is_on_this_side(claimant->shielding->plot->ground, stand, &claimant->points[i]))
            taken |= 1u << i;
    *left &= ~taken;
    return taken;
}

/* Returns the points that are uncovered and not among the footing's own sites. A buried texel has all sites. */
static unsigned place_points(struct claimant *claimant, const struct stand *anchor, unsigned own_sites)
{
    const struct ground *ground = claimant->shielding->plot->ground;
    parcel_sites(ground, claimant->parcel, anchor->size, claimant->points);
    bool at_border = plot_count_bonds(claimant->shielding->plot, claimant->x, claimant->y, BOND_NONE)
                     || !parcel_is_whole(claimant->parcel);
    int count = SITE_COUNT + parcel_outline(ground, claimant->parcel, anchor, at_border, claimant->points + SITE_COUNT);
    unsigned open = 0;
    for (int i = 0; i < count; i++)
        if (!(own_sites >> i & 1) && !ground_covers(ground, &claimant->points[i]))
            open |= 1u << i;
    return open;
}

/* Most other sides are in a solid, which one ray towards the texel's anchor shows. */
static bool is_behind_a_face(const struct claimant *claimant, const struct stand *stand)
{
    const struct plot *plot = claimant->shielding->plot;
    struct ray ray = ground_path(plot->ground, stand, &plot->anchors[claimant->parcel->at].stand);
    return ground_hit_bare_back(plot->ground, ray, ground_closest(plot->ground, ray));
}

static void shield_other_sides(const struct claimant *claimant, unsigned left)
{
    for (int tries = 0; left && tries < MOST_SIDES; tries++) {
        int seed = (uint16_t)left ? central_site(claimant->points, (uint16_t)left) : __builtin_ctz(left);
        struct side side = {.stand = &claimant->points[seed]};
        left &= ~(1u << seed);
        side.points = take_points(claimant, side.stand, &left);
        if (is_behind_a_face(claimant, side.stand))
            continue;
        side.lit = texel_in_view(claimant, side.stand);
        if (side.lit)
            shield_side(claimant, &side);
        else if (!ground_buries(claimant->shielding->plot->ground, side.stand))
            add_stray(claimant, &side);
    }
}

/* A texel that has sites is one that the survey found crossed. */
static bool is_at_a_wall(const struct plot *plot, int x, int y)
{
    const struct anchor *anchor = plot_anchor(plot, x, y);
    return anchor && (plot->validities[anchor->index].sites || plot_count_bonds(plot, x, y, BOND_WALLED));
}

static bool has_walls(void *context, const struct tile *tile)
{
    const struct shielding *shielding = context;
    for (int i = 0; i < TILE_AREA; i++)
        if (is_at_a_wall(shielding->plot, (int)tile->x + i % TILE_SIDE, (int)tile->y + i / TILE_SIDE))
            return true;
    return false;
}

static void shield_texel(void *context, const struct parcel *parcel)
{
    const struct shielding *shielding = context;
    const struct plot *plot = shielding->plot;
    const struct anchor *anchor = &plot->anchors[parcel->at];
    int x = (int)parcel->texel->x, y = (int)parcel->texel->y;
    if (!is_at_a_wall(plot, x, y) || !shielding->map->samples[parcel->at])
        return;
    struct findings *found = &shielding->found[layout_tile_of(plot->layout, parcel->index) - plot->first_tile];
    struct claimant claimant = {shielding, parcel, found, .x = x, .y = y};
    bool lit = has_own_light(shielding->map, parcel->at);
    unsigned sites = plot->validities[parcel->index].sites;
    unsigned left = sites ? place_points(&claimant, &anchor->stand, sites) : 0;
    unsigned own =
        lit || !ground_covers(plot->ground, &anchor->stand) ? take_points(&claimant, &anchor->stand, &left) : 0;
    if (lit)
        shield_side(&claimant, &(struct side){&anchor->stand, sites | own, .lit = anchor});
    shield_other_sides(&claimant, left);
}

void shield_dark_sides(const struct plot *plot, const struct lightmap *map, const uint32_t *sources, uint32_t *owners,
                       struct strays *strays)
{
    size_t tiles = plot->end_tile - plot->first_tile;
    struct shielding shielding = {plot, map, sources, allocate(tiles, sizeof(struct findings))};
    plot_visit(plot, (struct visitor){shield_texel, &shielding, has_walls});
    struct planes planes = lightmap_planes(map);
    for (const struct findings *found = shielding.found; found < shielding.found + tiles; found++) {
        for (const struct claim *claim = found->claims; claim < found->claims + found->claim_count; claim++) {
            if (outshines(map, claim->to, brightness(map->irradiance[claim->from])))
                planes_copy(&planes, claim->to, claim->from);
            owners[claim->to] = UNOWNED;
        }
        for (size_t i = 0; i < found->strays.count; i++)
            APPEND(strays->items, strays->count, found->strays.items[i]);
        free(found->claims);
        free(found->strays.items);
    }
    free(shielding.found);
}
