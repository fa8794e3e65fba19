/* A few short rays for each texel find hints that something crosses or lies on the surface. The costlier test of all
 * sites is made only near such hints. */
#include "common/survey/texel_validity.h"

#include <assert.h>

#include "common/geometry/inside_test.h"
#include "common/memory.h"
#include "common/survey/gbuffer.h"

enum { ALL_SITES = (1 << SITE_COUNT) - 1, MAX_SIDES = 4 };

enum texel_hint {
    HINT_COVERED = 1, /* something lies on the texel's centre */
    HINT_CROSSED = 2, /* something is between its centre and its rim, or a neighbour's centre */
    HINT_BORDER = 4,  /* it is on the border of its chart */
};

struct block_survey {
    struct gbuffer gbuffer;
    const struct curvature *curvature;
    const struct decals *decals;
    struct texel_box block;
    uint8_t *hints;                    /* owned; a set of enum texel_hint for each place in the G-buffer */
    struct texel_validity *validities; /* likewise */
};

/* Whether nothing crosses the texel or lies on its rim. Rays rise from the rim towards the centre, so they also find
 * what only lies on the rim. They can slip out from under something that hovers there, which `thorough` tests for as
 * well. The rays from corner to corner find the corner of a room that pokes in between. */
static bool rim_is_clear(const struct occluders *occluders, const struct texel_footprint *footprint,
                         const struct texel_point *centre, bool thorough)
{
    struct texel_point rim[RIM_COUNT];
    footprint_rim(occluders, footprint, centre, rim);
    for (int i = 0; i < RIM_COUNT; i++) {
        vec3 above = occluders_ray_between(occluders, centre, &rim[i]).origin;
        above = plus_scaled(above, centre->normal, greater(-dot3(minus(above, rim[i].position), rim[i].normal), 0));
        if (occluders_block(occluders, occluders_ray_from(occluders, &rim[i], minus(above, rim[i].position), 1))
            || occluders_block(occluders, occluders_ray_between(occluders, &rim[i], &rim[(i + 1) % RIM_COUNT]))
            || (thorough && point_is_covered(occluders, &rim[i])))
            return false;
    }
    return true;
}

static unsigned border_hints(const struct gbuffer *gbuffer, const struct texel_footprint *footprint)
{
    bool clear = rim_is_clear(gbuffer->occluders, footprint, &gbuffer->texels[footprint->at].point, false);
    return HINT_BORDER | (clear ? 0 : HINT_CROSSED);
}

/* Whether the texel is in the block, or within `margin` of it. */
static bool is_near_block(const struct block_survey *survey, const struct texel_footprint *footprint, int margin)
{
    struct texel_box block = survey->block;
    return texel_box_holds(
        (struct texel_box){block.left - margin, block.top - margin, block.right + margin, block.bottom + margin},
        (int)footprint->texel->x, (int)footprint->texel->y);
}

/* Finds the hints that do not depend on the texel's neighbours. */
static void find_local_hints(void *context, const struct texel_footprint *footprint)
{
    const struct block_survey *survey = context;
    const struct gbuffer *gbuffer = &survey->gbuffer;
    if (!is_near_block(survey, footprint, 1))
        return;
    survey->hints[footprint->at] =
        (point_is_covered(gbuffer->occluders, &gbuffer->texels[footprint->at].point) ? HINT_COVERED : 0)
        | (footprint_is_whole(footprint) ? 0 : border_hints(gbuffer, footprint));
}

/* Adds the hints that adjacency gives. Returns whether the tile has a fully covered texel on a chart's border, which
 * is rare and needs add_whole_border_hints. */
static bool add_adjacency_hints(void *context, const struct tile *tile)
{
    const struct block_survey *survey = context;
    const struct gbuffer *gbuffer = &survey->gbuffer;
    bool found = false;
    for (int i = 0; i < TILE_AREA; i++) {
        int x = (int)tile->x + i % TILE_SIDE, y = (int)tile->y + i / TILE_SIDE;
        if (!gbuffer_at(gbuffer, x, y))
            continue;
        uint8_t *hints = &survey->hints[gbuffer_offset(gbuffer, x, y)];
        *hints |= gbuffer_count_sides(gbuffer, x, y, ADJACENCY_BLOCKED) ? HINT_CROSSED : 0;
        found |= !(*hints & HINT_BORDER) && gbuffer_count_sides(gbuffer, x, y, ADJACENCY_NONE);
    }
    return found;
}

static void add_whole_border_hints(void *context, const struct texel_footprint *footprint)
{
    const struct block_survey *survey = context;
    if (footprint_is_whole(footprint) && is_near_block(survey, footprint, 1)
        && gbuffer_count_sides(&survey->gbuffer, (int)footprint->texel->x, (int)footprint->texel->y, ADJACENCY_NONE))
        survey->hints[footprint->at] |= border_hints(&survey->gbuffer, footprint);
}

/* Returns one of the 3 x 3 texels round a footprint, or NULL if it is not of the same chart. */
static const struct gbuffer_texel *neighbour(const struct gbuffer *gbuffer, const struct texel_footprint *footprint,
                                             int which)
{
    const struct gbuffer_texel *other =
        gbuffer_at(gbuffer, (int)footprint->texel->x + which % 3 - 1, (int)footprint->texel->y + which / 3 - 1);
    return other && other->chart == footprint->texel->chart ? other : NULL;
}

/* Whether a bilinear lookup could mix the texel with one across an edge of other geometry. */
static bool is_near_an_edge(const struct block_survey *survey, const struct texel_footprint *footprint)
{
    for (int i = 0; i < 9; i++) {
        const struct gbuffer_texel *other = neighbour(&survey->gbuffer, footprint, i);
        if (!other)
            continue;
        unsigned hints = survey->hints[other - survey->gbuffer.texels];
        if (hints & HINT_CROSSED || (hints ^ survey->hints[footprint->at]) & HINT_COVERED)
            return true;
    }
    return false;
}

/* Whether a site has a clear path to a texel in its chart's interior. If not, it may be on a strip that only sticks
 * out past a wall. */
static bool reaches_chart_interior(const struct block_survey *survey, const struct texel_footprint *footprint,
                                   const struct texel_point *site)
{
    const struct occluders *occluders = survey->gbuffer.occluders;
    for (int i = 0; i < 9; i++) {
        const struct gbuffer_texel *other = i == 4 ? NULL : neighbour(&survey->gbuffer, footprint, i);
        if (other && !(survey->hints[other - survey->gbuffer.texels] & (HINT_BORDER | HINT_COVERED))
            && !occluders_block(occluders, occluders_ray_between(occluders, site, &other->point)))
            return true;
    }
    return false;
}

static unsigned sites_in_view(const struct occluders *occluders, const struct texel_point *sites, unsigned among,
                              int seed)
{
    unsigned seen = 1u << seed;
    for (int i = 0; i < SITE_COUNT; i++)
        if (among >> i & 1 && i != seed
            && !occluders_block(occluders, occluders_ray_between(occluders, &sites[seed], &sites[i])))
            seen |= 1u << i;
    return seen;
}

/* Ranks one side of a texel that geometry divides, above its number of sites. A viewer is seldom behind a face, and is
 * more likely in the chart's interior than on a strip beyond a wall. */
static int rank_side(const struct block_survey *survey, const struct texel_footprint *footprint,
                     const struct texel_point *site)
{
    int backs = count_backs_overhead(survey->gbuffer.occluders, site);
    return 2 * ((backs == 0) + (backs < 3)) + reaches_chart_interior(survey, footprint, site);
}

/* Returns the best set of sites that are in the open and see each other, or 0 if there is none. */
static unsigned choose_sites(const struct block_survey *survey, const struct texel_footprint *footprint, float size)
{
    const struct occluders *occluders = survey->gbuffer.occluders;
    struct texel_point sites[SITE_COUNT];
    footprint_sites(occluders, footprint, size, sites);
    unsigned left = 0, best = 0;
    for (int i = 0; i < SITE_COUNT; i++)
        left |= (unsigned)!point_is_covered(occluders, &sites[i]) << i;
    for (int tries = 0, highest = 0; tries < MAX_SIDES && left; tries++) {
        int seed = central_site(sites, left);
        unsigned side = sites_in_view(occluders, sites, left, seed);
        left &= ~side;
        bool contested = left || best;
        int score =
            __builtin_popcount(side) + (contested ? SITE_COUNT * rank_side(survey, footprint, &sites[seed]) : 0);
        if (score > highest && !point_is_buried(occluders, &sites[seed])) {
            highest = score;
            best = side;
        }
    }
    return best;
}

static struct texel_validity test_sites(const struct block_survey *survey, const struct texel_footprint *footprint)
{
    const struct occluders *occluders = survey->gbuffer.occluders;
    const struct texel_point *centre = &survey->gbuffer.texels[footprint->at].point;
    unsigned hints = survey->hints[footprint->at];
    bool known_clear = hints == HINT_BORDER;
    if (known_clear || (!(hints & HINT_COVERED) && rim_is_clear(occluders, footprint, centre, true)))
        return (struct texel_validity){.flags = point_is_buried(occluders, centre) ? VALIDITY_BURIED : 0};
    unsigned sites = choose_sites(survey, footprint, centre->size);
    if (!sites) /* A sliver between the sites may still be in the open. */
        return (struct texel_validity){.sites = ALL_SITES, .flags = VALIDITY_BURIED};
    return (struct texel_validity){.sites = sites, .flags = sites == ALL_SITES ? 0 : VALIDITY_CUT};
}

static void find_texel_validity(void *context, const struct texel_footprint *footprint)
{
    const struct block_survey *survey = context;
    if (!is_near_block(survey, footprint, 0))
        return;
    const struct texel_point *centre = &survey->gbuffer.texels[footprint->at].point;
    unsigned hints = survey->hints[footprint->at];
    struct texel_validity validity = {.flags = hints & HINT_COVERED ? VALIDITY_BURIED : 0};
    bool near = is_near_an_edge(survey, footprint);
    if (near || (hints & HINT_COVERED && hints & HINT_BORDER))
        validity = test_sites(survey, footprint);
    if (!(validity.flags & VALIDITY_BURIED)) {
        validity.lift =
            find_safe_lift(survey->curvature, footprint, centre, near || hints & HINT_BORDER, validity.sites);
        validity = lift_over_decals(survey->decals, footprint, centre, validity);
    }
    assert(!(validity.flags & VALIDITY_CUT) || (validity.sites && validity.sites != ALL_SITES));
    survey->validities[footprint->at] = validity;
}

/* Lists the block's validities by tile and then by row, which is the order of the texels' numbers. */
static struct texel_validity *list_validities(const struct block_survey *survey, size_t *count)
{
    const struct gbuffer *gbuffer = &survey->gbuffer;
    struct texel_validity *list = allocate((size_t)gbuffer->width * gbuffer->height, sizeof *list);
    *count = 0;
    for (size_t i = 0; i < gbuffer->tile_count; i++) {
        struct texel_box tile = tile_box(&gbuffer->layout->tiles[gbuffer->tiles[i]]);
        for (int k = 0; k < TILE_AREA && texel_box_holds(survey->block, tile.left, tile.top); k++) {
            const struct gbuffer_texel *texel =
                gbuffer_at(gbuffer, tile.left + k % TILE_SIDE, tile.top + k / TILE_SIDE);
            if (texel)
                list[(*count)++] = survey->validities[texel - gbuffer->texels];
        }
    }
    return list;
}

/* A texel's validity depends on its neighbours' hints, and those on whether a ray reaches their own neighbours. So the
 * G-buffer has a margin of two texels, and the result does not depend on where blocks end. */
struct texel_validity *find_block_validity(const struct curvature *curvature, const struct decals *decals,
                                           const struct layout *layout, uint32_t page, struct texel_box block,
                                           size_t *count)
{
    enum { MARGIN = 2 };
    assert(block.left % TILE_SIDE == 0 && block.top % TILE_SIDE == 0);
    struct texel_box window = {block.left ? block.left - MARGIN : 0, block.top ? block.top - MARGIN : 0,
                               block.right + MARGIN, block.bottom + MARGIN};
    size_t area = (size_t)(window.right - window.left) * (window.bottom - window.top);
    struct block_survey survey = {.curvature = curvature,
                                  .decals = decals,
                                  .block = block,
                                  .hints = allocate(area, 1),
                                  .validities = allocate(area, sizeof(struct texel_validity))};
    gbuffer_create(&survey.gbuffer, curvature->occluders, layout, page, window, NULL,
                   &(struct texel_visitor){find_local_hints, &survey, NULL});
    gbuffer_visit(&survey.gbuffer, (struct texel_visitor){add_whole_border_hints, &survey, add_adjacency_hints});
    gbuffer_visit(&survey.gbuffer, (struct texel_visitor){find_texel_validity, &survey, NULL});
    struct texel_validity *validities = list_validities(&survey, count);
    free(survey.hints);
    free(survey.validities);
    gbuffer_free(&survey.gbuffer);
    return validities;
}
