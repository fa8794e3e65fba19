/* One texel cannot be right for two sides. A dark foot passes for a contact shadow, where a bright one is a leak.
 * So a texel beside a wall feels for the wall's foot, and claims the texels that lookups there read. */
#include "coordinator/finish/shield.h"

#include "common/parallel.h"
#include "coordinator/finish/planes.h"
#include "coordinator/survey/finder.h"

enum {
    RADIUS = 4, /* texels: a wall that can be walked round within this has no sides to keep apart */
    SIDE = 2 * RADIUS + 1,
    LEAST_ROOM = 10, /* texels of that square: a smaller side is a crack */
    TAP_RADIUS = 2,
    FEELERS = 64,
    ROW_RUN = 8,
};

#define FEELER_REACH 1.5f  /* texels */
#define HEADROOM 3.0f      /* texels */
#define LEAST_STEP 1.1f    /* from the darker side to the brighter */
#define LEAST_WEIGHT 0.01f /* of a texel in a lookup, along either axis */

struct claim {
    uint32_t from, to; /* on the page */
};

struct claims {
    struct claim *items;
    size_t count;
};

struct shielding {
    const struct plot *plot;
    const struct lightmap *map;
    const uint32_t *sources;
    struct claims *found; /* by each run of rows */
};

/* A texel beside a wall. */
struct claimant {
    const struct shielding *shielding;
    const struct anchor *anchor;
    int x, y;
    bool reached[SIDE][SIDE]; /* over open ground */
    bool rivals[SIDE][SIDE];  /* they show brighter light, from beyond that */
};

static size_t place_of(const struct claimant *claimant, int across, int down)
{
    return (size_t)(claimant->y + down) * claimant->shielding->plot->width + claimant->x + across;
}

static bool is_near(int across, int down)
{
    return abs(across) <= RADIUS && abs(down) <= RADIUS;
}

/* Returns how many texels it adds. */
static int walk(struct claimant *claimant, int across, int down)
{
    if (!is_near(across, down) || claimant->reached[RADIUS + down][RADIUS + across]
        || claimant->shielding->map->states[place_of(claimant, across, down)] == TEXEL_BURIED)
        return 0;
    claimant->reached[RADIUS + down][RADIUS + across] = true;
    int count = 1;
    for (int side = 0; side < 4; side++)
        if (plot_bond(claimant->shielding->plot, claimant->x + across, claimant->y + down, side) == BOND_OPEN)
            count += walk(claimant, across + (side == 0) - (side == 2), down + (side == 1) - (side == 3));
    return count;
}

static bool is_brighter(const struct lightmap *map, size_t at, size_t other)
{
    return brightness(map->irradiance[at]) > LEAST_STEP * brightness(map->irradiance[other]);
}

static bool find_rivals(struct claimant *claimant)
{
    const struct shielding *shielding = claimant->shielding;
    uint32_t width = shielding->plot->width;
    bool any = false;
    for (int down = -TAP_RADIUS; down <= TAP_RADIUS; down++)
        for (int across = -TAP_RADIUS; across <= TAP_RADIUS; across++) {
            const struct anchor *other = plot_anchor(shielding->plot, claimant->x + across, claimant->y + down);
            if (!other || other->chart != claimant->anchor->chart)
                continue;
            uint32_t source = shielding->sources[place_of(claimant, across, down)];
            int x = (int)(source % width) - claimant->x, y = (int)(source / width) - claimant->y;
            any |= claimant->rivals[RADIUS + down][RADIUS + across] =
                is_near(x, y) && !claimant->reached[RADIUS + y][RADIUS + x]
                && is_brighter(shielding->map, source, place_of(claimant, 0, 0));
        }
    return any;
}

/* The largest facet of the anchor's triangle round it. All of them map that triangle onto the page alike. */
static const struct facet *facet_under(const struct layout *layout, const struct anchor *anchor)
{
    const struct tile *tile = &layout->tiles[layout_tile_of(layout, anchor->index)];
    const struct facet *best = NULL;
    for (uint32_t i = 0; i < tile->facet_count; i++) {
        const struct facet *facet = &layout->facets[layout->tile_facets[tile->first_facet + i]];
        if (facet->triangle == anchor->stand.spot.triangle && facet->chart == anchor->chart
            && (!best || fabsf(doubled_area(facet->weights)) > fabsf(doubled_area(best->weights))))
            best = facet;
    }
    return best;
}

/* Finds where on the page a ray along the ground meets a wall that is meant to be seen from there. */
static bool feel(const struct ground *ground, const struct stand *stand, const struct facet *facet, int feeler,
                 vec2 *place)
{
    const struct scene *scene = ground->scene;
    float turn = 2 * PI * (float)feeler / FEELERS;
    vec3 step = scaled(from_frame(frame_about(stand->normal), (vec3){cosf(turn), sinf(turn), 0}), stand->size);
    struct ray ray = ground_ray(ground, stand, step, FEELER_REACH);
    ray.origin = plus_scaled(ray.origin, stand->normal, HAIR * stand->size);
    struct hit hit = tracer_closest(ground->tracer, ray);
    if (hit.triangle == NONE)
        return false;
    const struct material *material =
        &scene->materials[scene->surfaces[scene->triangles[hit.triangle].surface].material];
    vec2 weights = weights_under(triangle_corners(scene, scene->triangles[facet->triangle]),
                                 plus_scaled(stand->position, step, hit.distance));
    *place = facet_place(facet, weights);
    return material->flags & MATERIAL_DOUBLE_SIDED || !ground_hit_back(ground, ray, hit);
}

static void claim_taps(struct claimant *claimant, vec2 place, struct claims *claims)
{
    for (int down = -TAP_RADIUS; down <= TAP_RADIUS; down++)
        for (int across = -TAP_RADIUS; across <= TAP_RADIUS; across++) {
            bool *rival = &claimant->rivals[RADIUS + down][RADIUS + across];
            if (*rival && fabsf((float)(claimant->x + across) + 0.5f - place.x) < 1 - LEAST_WEIGHT
                && fabsf((float)(claimant->y + down) + 0.5f - place.y) < 1 - LEAST_WEIGHT) {
                APPEND(claims->items, claims->count,
                       (struct claim){place_of(claimant, 0, 0), place_of(claimant, across, down)});
                *rival = false;
            }
        }
}

static void make_claims(const struct shielding *shielding, int x, int y, struct claims *claims)
{
    const struct plot *plot = shielding->plot;
    struct claimant claimant = {shielding, &plot->anchors[(size_t)y * plot->width + x], .x = x, .y = y};
    const struct stand *stand = &claimant.anchor->stand;
    if (walk(&claimant, 0, 0) < LEAST_ROOM || !find_rivals(&claimant)
        || ground_stops(plot->ground, ground_ray(plot->ground, stand, stand->normal, HEADROOM * stand->size)))
        return;
    const struct facet *facet = facet_under(plot->layout, claimant.anchor);
    vec2 place;
    for (int feeler = 0; feeler < FEELERS; feeler++)
        if (feel(plot->ground, stand, facet, feeler, &place))
            claim_taps(&claimant, place, claims);
}

static void claim_rows(void *context, size_t first, size_t end)
{
    const struct shielding *shielding = context;
    const struct plot *plot = shielding->plot;
    for (int y = (int)first; y < (int)end; y++)
        for (int x = 0; x < plot->width; x++)
            if (shielding->map->samples[(size_t)y * plot->width + x] && plot_count_bonds(plot, x, y, BOND_WALLED))
                make_claims(shielding, x, y, &shielding->found[first / ROW_RUN]);
}

void shield_dark_sides(const struct plot *plot, const struct lightmap *map, const uint32_t *sources, uint32_t *owners)
{
    size_t runs = plot->height / ROW_RUN + 1;
    struct shielding shielding = {plot, map, sources, allocate(runs, sizeof(struct claims))};
    parallel_for(plot->height, ROW_RUN, claim_rows, &shielding);
    struct planes planes = lightmap_planes(map);
    for (const struct claims *run = shielding.found; run < shielding.found + runs; run++) {
        for (size_t i = 0; i < run->count; i++) {
            struct claim claim = run->items[i];
            if (is_brighter(map, claim.to, claim.from))
                planes_copy(&planes, claim.to, claim.from);
            owners[claim.to] = UNOWNED;
        }
        free(run->items);
    }
    free(shielding.found);
}
