/* A few short rays for each texel find hints that something crosses or lies on the surface. The costlier test of all
 * sites is made only near such hints. */
#include "common/survey/texel_validity.h"

#include <assert.h>

#include "common/geometry/inside_test.h"
#include "common/memory.h"
#include "common/survey/cache_cells.h"

enum { ALL_SITES = (1 << SITE_COUNT) - 1, MAX_SIDES = 4, BEST_RANK = 5 };

enum texel_hint {
    HINT_COVERED = 1, /* something lies on the texel's centre */
    HINT_CROSSED = 2, /* something is between its centre and its rim, or a neighbour's centre */
    HINT_BORDER = 4,  /* it is on the border of its chart */
    HINT_RIM = 8,     /* it is crossed, and its own rim showed that */
};

/* About how many rays the tests take. */
enum { RIM_RAYS = 2 * RIM_COUNT, LIFT_RAYS = RIM_COUNT + 1, SITE_RAYS = 3 * SITE_COUNT };

#define SITE_REACH 3.1f /* texels, for the rays of point_is_buried */

struct block_survey {
    struct gbuffer gbuffer;
    const struct curvature *curvature;
    const struct decals *decals;
    struct texel_box block;
    uint8_t *hints;                    /* owned; a set of enum texel_hint for each place in the G-buffer */
    struct texel_validity *validities; /* likewise */
    bool *near_edges;                  /* likewise; by is_near_an_edge */
    bool *cacheable;                   /* likewise; whether the light cache may hold its light */
};

/* Whether nothing crosses the texel or lies on its rim. Rays rise from the rim towards the centre, so they also find
 * what only lies on the rim. They can slip out from under something that hovers there, which `thorough` tests for as
 * well. The rays from corner to corner find the corner of a room that pokes in between. */
static bool rim_is_clear(const struct texel_footprint *footprint, const struct texel_point *centre, bool thorough)
{
    const struct occluders *occluders = footprint->occluders;
    struct texel_point rim[RIM_COUNT];
    footprint_rim(footprint, centre, rim);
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
    bool clear = rim_is_clear(footprint, &gbuffer->texels[footprint->at].point, false);
    return HINT_BORDER | (clear ? 0 : HINT_CROSSED | HINT_RIM);
}

/* Whether the texel is in the block, or within `margin` of it. */
static bool is_near_block(const struct block_survey *survey, int x, int y, int margin)
{
    struct texel_box block = survey->block;
    return texel_box_holds(
        (struct texel_box){block.left - margin, block.top - margin, block.right + margin, block.bottom + margin}, x, y);
}

static uint32_t local_hint_rays(void *context, int x, int y)
{
    const struct block_survey *survey = context;
    bool whole = survey->gbuffer.texels[gbuffer_offset(&survey->gbuffer, x, y)].coverage >= WHOLE_COVERAGE;
    return !is_near_block(survey, x, y, 1) ? 0 : whole ? 1 : 1 + RIM_RAYS;
}

/* Rays must be able to hit the texel, and find one chart and one side's light there. */
static bool suits_cache(const struct texel_footprint *footprint)
{
    const struct scene *scene = footprint->occluders->scene;
    const struct surface *surface = surface_of(scene, footprint->fragments->triangle & ~FRAGMENT_PARALLELOGRAM);
    return !footprint->texel->is_shared && surface->flags & (SURFACE_CASTS | SURFACE_BACK_HALF)
           && !(scene->materials[surface->material].flags & MATERIAL_DIFFUSE_TRANSMISSION);
}

/* Finds the hints that do not depend on the texel's neighbours. */
static void find_local_hints(void *context, const struct texel_footprint *footprint)
{
    const struct block_survey *survey = context;
    const struct gbuffer *gbuffer = &survey->gbuffer;
    survey->hints[footprint->at] =
        (point_is_covered(footprint->occluders, &gbuffer->texels[footprint->at].point) ? HINT_COVERED : 0)
        | (footprint_is_whole(footprint) ? 0 : border_hints(gbuffer, footprint));
    survey->cacheable[footprint->at] = suits_cache(footprint);
}

/* A fully covered texel may be on its chart's border too, which only the adjacency shows. */
static uint32_t whole_border_rays(void *context, int x, int y)
{
    const struct block_survey *survey = context;
    bool missed = !(survey->hints[gbuffer_offset(&survey->gbuffer, x, y)] & HINT_BORDER)
                  && is_near_block(survey, x, y, 1) && gbuffer_count_sides(&survey->gbuffer, x, y, ADJACENCY_NONE);
    return missed ? RIM_RAYS : 0;
}

static void add_whole_border_hints(void *context, const struct texel_footprint *footprint)
{
    const struct block_survey *survey = context;
    survey->hints[footprint->at] |= border_hints(&survey->gbuffer, footprint);
}

static void add_adjacency_hints(const struct block_survey *survey)
{
    const struct gbuffer *gbuffer = &survey->gbuffer;
    for (size_t at = 0; at < (size_t)gbuffer->width * gbuffer->height; at++)
        for (int axis = 0; axis < 2; axis++)
            if (gbuffer->adjacency[at][axis] == ADJACENCY_BLOCKED) {
                survey->hints[at] |= HINT_CROSSED;
                survey->hints[at + (axis ? gbuffer->width : 1)] |= HINT_CROSSED;
            }
}

/* Returns one of the 3 x 3 texels round one of a chart, or NULL if it is not of that chart. */
static const struct gbuffer_texel *neighbour(const struct gbuffer *gbuffer, int x, int y, uint32_t chart, int which)
{
    const struct gbuffer_texel *other = gbuffer_at(gbuffer, x + which % 3 - 1, y + which / 3 - 1);
    return other && other->chart == chart ? other : NULL;
}

/* Whether a bilinear lookup could mix the texel with one across an edge of other geometry. */
static bool is_near_an_edge(const struct block_survey *survey, int x, int y)
{
    const struct gbuffer *gbuffer = &survey->gbuffer;
    size_t at = gbuffer_offset(gbuffer, x, y);
    for (int i = 0; i < 9; i++) {
        int across = x + i % 3 - 1, down = y + i / 3 - 1;
        if (across < 0 || down < 0)
            continue;
        unsigned hints = survey->hints[gbuffer_offset(gbuffer, across, down)];
        if ((hints & HINT_CROSSED || (hints ^ survey->hints[at]) & HINT_COVERED)
            && neighbour(gbuffer, x, y, gbuffer->texels[at].chart, i))
            return true;
    }
    return false;
}

static void find_edges(const struct block_survey *survey)
{
    for (int y = survey->block.top; y < survey->block.bottom; y++)
        for (int x = survey->block.left; x < survey->block.right; x++)
            survey->near_edges[gbuffer_offset(&survey->gbuffer, x, y)] =
                gbuffer_at(&survey->gbuffer, x, y) && is_near_an_edge(survey, x, y);
}

/* The light cache takes only texels that the hints alone show to be clear, so it need not wait for the sites. */
static void keep_clear_texels_cacheable(const struct block_survey *survey)
{
    for (size_t at = 0; at < (size_t)survey->gbuffer.width * survey->gbuffer.height; at++)
        survey->cacheable[at] &= survey->hints[at] == HINT_BORDER || (!survey->hints[at] && !survey->near_edges[at]);
}

static bool needs_site_tests(const struct block_survey *survey, size_t at)
{
    return survey->near_edges[at] || (survey->hints[at] & HINT_COVERED && survey->hints[at] & HINT_BORDER);
}

static uint32_t site_rays(void *context, int x, int y)
{
    const struct block_survey *survey = context;
    return is_near_block(survey, x, y, 0) && needs_site_tests(survey, gbuffer_offset(&survey->gbuffer, x, y))
               ? SITE_RAYS
               : 0;
}

/* The other texels trace rays only to test their lift. */
static uint32_t lift_rays(void *context, int x, int y)
{
    const struct block_survey *survey = context;
    size_t at = gbuffer_offset(&survey->gbuffer, x, y);
    if (!is_near_block(survey, x, y, 0) || needs_site_tests(survey, at))
        return 0;
    return survey->curvature->heights[survey->gbuffer.texels[at].point.location.triangle] > 0 ? LIFT_RAYS : NO_RAYS;
}

/* Returns one of the 8 texels round a footprint if it lies in the interior of the same chart, or else NULL. */
static const struct gbuffer_texel *interior_neighbour(const struct block_survey *survey,
                                                      const struct texel_footprint *footprint, int which)
{
    const struct texel *texel = footprint->texel;
    const struct gbuffer_texel *other =
        neighbour(&survey->gbuffer, (int)texel->x, (int)texel->y, texel->chart, which + (which >= 4));
    return other && !(survey->hints[other - survey->gbuffer.texels] & (HINT_BORDER | HINT_COVERED)) ? other : NULL;
}

/* Whether a site has a clear path to a texel in its chart's interior. If not, it may be on a strip that only sticks
 * out past a wall. */
static bool reaches_chart_interior(const struct block_survey *survey, const struct texel_footprint *footprint,
                                   const struct texel_point *site)
{
    const struct occluders *occluders = footprint->occluders;
    for (int i = 0; i < 8; i++) {
        const struct gbuffer_texel *other = interior_neighbour(survey, footprint, i);
        if (other && !occluders_block(occluders, occluders_ray_between(occluders, site, &other->point)))
            return true;
    }
    return false;
}

/* Returns the highest rank that a side of the texel can have. */
static int best_possible_rank(const struct block_survey *survey, const struct texel_footprint *footprint)
{
    for (int i = 0; i < 8; i++)
        if (interior_neighbour(survey, footprint, i))
            return BEST_RANK;
    return BEST_RANK - 1;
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

/* Ranks one side of a texel that geometry divides, from 0 to BEST_RANK. That weighs more than its number of sites. A
 * viewer is seldom behind a face, and is more likely in the chart's interior than on a strip beyond a wall. */
static int rank_side(const struct block_survey *survey, const struct texel_footprint *footprint,
                     const struct texel_point *site)
{
    int backs = count_backs_overhead(footprint->occluders, site);
    return 2 * ((backs == 0) + (backs < MANY_BACKS)) + reaches_chart_interior(survey, footprint, site);
}

/* A set of uncovered sites that see each other. */
struct site_group {
    unsigned sites; /* 0 once it is known to be buried */
    int seed;       /* the site that sees the others */
    int rank;       /* by rank_side, or else by best_possible_rank */
    bool ranked;
};

static int divide_sites(const struct occluders *occluders, const struct texel_point *sites, int rank,
                        struct site_group *sides)
{
    unsigned left = 0;
    for (int i = 0; i < SITE_COUNT; i++)
        left |= (unsigned)!point_is_covered(occluders, &sites[i]) << i;
    int count = 0;
    for (; count < MAX_SIDES && left; count++) {
        int seed = central_site(sites, left);
        sides[count] = (struct site_group){sites_in_view(occluders, sites, left, seed), seed, rank, false};
        left &= ~sides[count].sites;
    }
    return count;
}

static struct site_group *most_promising(struct site_group *sides, int count)
{
    struct site_group *best = sides;
    for (int i = 0, highest = 0; i < count; i++) {
        int score = sides[i].sites ? __builtin_popcount(sides[i].sites) + SITE_COUNT * sides[i].rank : 0;
        best = score > highest ? &sides[i] : best;
        highest = score > highest ? score : highest;
    }
    return best;
}

/* Returns the best set of sites that are in the open and see each other, or 0 if there is none. A side is ranked and
 * tested only while it may still be the best. */
static unsigned choose_sites(const struct block_survey *survey, const struct texel_footprint *footprint, float size)
{
    struct texel_point sites[SITE_COUNT];
    struct site_group sides[MAX_SIDES];
    footprint_sites(footprint, size, sites);
    int count = divide_sites(footprint->occluders, sites, best_possible_rank(survey, footprint), sides);
    for (int left = count; left;) {
        struct site_group *side = most_promising(sides, count);
        if (left > 1 && !side->ranked) {
            side->rank = rank_side(survey, footprint, &sites[side->seed]);
            side->ranked = true;
        } else if (point_is_buried(footprint->occluders, &sites[side->seed])) {
            side->sites = 0;
            left--;
        } else {
            return side->sites;
        }
    }
    return 0;
}

static struct texel_validity test_sites(const struct block_survey *survey, const struct texel_footprint *footprint)
{
    const struct occluders *occluders = footprint->occluders;
    const struct texel_point *centre = &survey->gbuffer.texels[footprint->at].point;
    unsigned hints = survey->hints[footprint->at];
    bool known_clear = hints == HINT_BORDER;
    if (known_clear || (!(hints & (HINT_COVERED | HINT_RIM)) && rim_is_clear(footprint, centre, true)))
        return (struct texel_validity){.flags = point_is_buried(occluders, centre) ? VALIDITY_BURIED : 0};
    unsigned sites = choose_sites(survey, footprint, centre->size);
    if (!sites) /* A sliver between the sites may still be in the open. */
        return (struct texel_validity){.sites = ALL_SITES, .flags = VALIDITY_BURIED};
    return (struct texel_validity){.sites = sites, .flags = sites == ALL_SITES ? 0 : VALIDITY_CUT};
}

static void find_texel_validity(void *context, const struct texel_footprint *footprint)
{
    const struct block_survey *survey = context;
    const struct texel_point *centre = &survey->gbuffer.texels[footprint->at].point;
    unsigned hints = survey->hints[footprint->at];
    struct texel_validity validity = {.flags = hints & HINT_COVERED ? VALIDITY_BURIED : 0};
    bool near = survey->near_edges[footprint->at];
    if (needs_site_tests(survey, footprint->at))
        validity = test_sites(survey, footprint);
    if (!(validity.flags & VALIDITY_BURIED)) {
        validity.lift =
            find_safe_lift(survey->curvature, footprint, centre, near || hints & HINT_BORDER, validity.sites);
        validity = lift_over_decals(survey->decals, footprint, centre, validity);
    }
    assert(!(validity.flags & VALIDITY_CUT) || (validity.sites && validity.sites != ALL_SITES));
    const uint8_t *adjacency = survey->gbuffer.adjacency[footprint->at];
    validity.flags |= adjacency[0] != ADJACENCY_BLOCKED && adjacency[1] != ADJACENCY_BLOCKED ? VALIDITY_UNBLOCKED : 0;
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
                                           bool cells_alone, size_t *count)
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
                                  .validities = allocate(area, sizeof(struct texel_validity)),
                                  .near_edges = allocate(area, sizeof(bool)),
                                  .cacheable = allocate(area, sizeof(bool))};
    gbuffer_create(&survey.gbuffer, curvature->occluders, layout, page, window, NULL,
                   &(struct texel_visitor){local_hint_rays, find_local_hints, &survey, TEXEL_REACH, NULL});
    gbuffer_visit(&survey.gbuffer,
                  (struct texel_visitor){whole_border_rays, add_whole_border_hints, &survey, TEXEL_REACH, NULL});
    add_adjacency_hints(&survey);
    find_edges(&survey);
    if (!cells_alone) {
        gbuffer_visit(&survey.gbuffer,
                      (struct texel_visitor){site_rays, find_texel_validity, &survey, SITE_REACH, NULL});
        gbuffer_visit(&survey.gbuffer,
                      (struct texel_visitor){lift_rays, find_texel_validity, &survey, TEXEL_REACH, NULL});
    }
    keep_clear_texels_cacheable(&survey);
    mark_cache_cells(&survey.gbuffer, block, survey.cacheable, survey.validities);
    struct texel_validity *validities = list_validities(&survey, count);
    free(survey.hints);
    free(survey.near_edges);
    free(survey.cacheable);
    free(survey.validities);
    gbuffer_free(&survey.gbuffer);
    return validities;
}
