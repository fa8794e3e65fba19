/* A few short rays a texel find where anything crosses or lies on a surface. Only there are the sites tried. */
#include "coordinator/survey/survey.h"

#include "common/parallel.h"
#include "coordinator/survey/burial.h"
#include "coordinator/survey/decals.h"
#include "coordinator/survey/lift.h"
#include "coordinator/survey/plot.h"

enum { ALL_SITES = (1 << SITE_COUNT) - 1, MOST_SIDES = 4 };

enum sign {
    SIGN_COVERED = 1, /* something lies on its anchor */
    SIGN_CROSSED = 2, /* something is between its anchor and its rim, or a neighbour's anchor */
    SIGN_BORDER = 4,  /* its chart ends there */
};

struct page_survey {
    struct plot plot;
    const struct bulges *bulges;
    const struct decals *decals;
    uint8_t *signs; /* owned; by rows */
    struct texel_validity *validities;
};

/* The rays start on the surface and rise, so they also find what merely lies on the rim. They can slip out from under
 * what hovers there, which a `thorough` look finds. Those from corner to corner find the corner of a room that pokes in
 * between. */
static bool rim_is_clear(const struct ground *ground, const struct parcel *parcel, const struct stand *anchor,
                         bool thorough)
{
    struct stand rim[RIM_COUNT];
    parcel_rim(ground, parcel, anchor, rim);
    for (int i = 0; i < RIM_COUNT; i++) {
        vec3 above = ground_path(ground, anchor, &rim[i]).origin;
        above = plus_scaled(above, anchor->normal, greater(-dot3(minus(above, rim[i].position), rim[i].normal), 0));
        if (ground_stops(ground, ground_ray(ground, &rim[i], minus(above, rim[i].position), 1))
            || ground_stops(ground, ground_path(ground, &rim[i], &rim[(i + 1) % RIM_COUNT]))
            || (thorough && ground_covers(ground, &rim[i])))
            return false;
    }
    return true;
}

static unsigned signs_at_border(const struct plot *plot, const struct parcel *parcel)
{
    bool clear = rim_is_clear(plot->ground, parcel, &plot->anchors[parcel->at].stand, false);
    return SIGN_BORDER | (clear ? 0 : SIGN_CROSSED);
}

/* Those that need no neighbour. */
static void look_for_signs(void *context, const struct parcel *parcel)
{
    const struct page_survey *survey = context;
    const struct plot *plot = &survey->plot;
    survey->signs[parcel->at] = (ground_covers(plot->ground, &plot->anchors[parcel->at].stand) ? SIGN_COVERED : 0)
                                | (parcel_is_whole(parcel) ? 0 : signs_at_border(plot, parcel));
}

/* Returns whether they show a whole texel to be at a border, which is rare. */
static bool add_signs_of_bonds(void *context, const struct tile *tile)
{
    const struct page_survey *survey = context;
    const struct plot *plot = &survey->plot;
    bool found = false;
    for (int i = 0; i < TILE_AREA; i++) {
        int x = (int)tile->x + i % TILE_SIDE, y = (int)tile->y + i / TILE_SIDE;
        if (!plot_anchor(plot, x, y))
            continue;
        uint8_t *signs = &survey->signs[(size_t)y * plot->width + x];
        *signs |= plot_count_bonds(plot, x, y, BOND_WALLED) ? SIGN_CROSSED : 0;
        found |= !(*signs & SIGN_BORDER) && plot_count_bonds(plot, x, y, BOND_NONE);
    }
    return found;
}

static void look_at_whole_border(void *context, const struct parcel *parcel)
{
    const struct page_survey *survey = context;
    if (parcel_is_whole(parcel)
        && plot_count_bonds(&survey->plot, (int)parcel->texel->x, (int)parcel->texel->y, BOND_NONE))
        survey->signs[parcel->at] |= signs_at_border(&survey->plot, parcel);
}

/* One of the nine texels round a parcel, if it is of the same chart. */
static const struct anchor *neighbour(const struct plot *plot, const struct parcel *parcel, int which)
{
    const struct anchor *other =
        plot_anchor(plot, (int)parcel->texel->x + which % 3 - 1, (int)parcel->texel->y + which / 3 - 1);
    return other && other->chart == parcel->texel->chart ? other : NULL;
}

/* Whether a bilinear lookup could mix the texel with one across an edge of other geometry. */
static bool is_near_an_edge(const struct page_survey *survey, const struct parcel *parcel)
{
    for (int i = 0; i < 9; i++) {
        const struct anchor *other = neighbour(&survey->plot, parcel, i);
        if (!other)
            continue;
        unsigned signs = survey->signs[other - survey->plot.anchors];
        if (signs & SIGN_CROSSED || (signs ^ survey->signs[parcel->at]) & SIGN_COVERED)
            return true;
    }
    return false;
}

/* Whether a site reaches a texel inside its chart, and so is not on a strip that merely sticks out past a wall. */
static bool leads_inland(const struct page_survey *survey, const struct parcel *parcel, const struct stand *site)
{
    const struct ground *ground = survey->plot.ground;
    for (int i = 0; i < 9; i++) {
        const struct anchor *other = i == 4 ? NULL : neighbour(&survey->plot, parcel, i);
        if (other && !(survey->signs[other - survey->plot.anchors] & (SIGN_BORDER | SIGN_COVERED))
            && !ground_stops(ground, ground_path(ground, site, &other->stand)))
            return true;
    }
    return false;
}

static unsigned sites_in_view(const struct ground *ground, const struct stand *sites, unsigned among, int seed)
{
    unsigned seen = 1u << seed;
    for (int i = 0; i < SITE_COUNT; i++)
        if (among >> i & 1 && i != seed && !ground_stops(ground, ground_path(ground, &sites[seed], &sites[i])))
            seen |= 1u << i;
    return seen;
}

/* The best set of sites that are in the open and see each other, or 0. */
static unsigned choose_sites(const struct page_survey *survey, const struct parcel *parcel, float size)
{
    const struct ground *ground = survey->plot.ground;
    struct stand sites[SITE_COUNT];
    parcel_sites(ground, parcel, size, sites);
    unsigned left = 0, best = 0;
    for (int i = 0; i < SITE_COUNT; i++)
        left |= (unsigned)!ground_covers(ground, &sites[i]) << i;
    for (int tries = 0, highest = 0; tries < MOST_SIDES && left; tries++) {
        int seed = central_site(sites, left);
        unsigned side = sites_in_view(ground, sites, left, seed);
        left &= ~side;
        bool rivals = left || best;
        int score = __builtin_popcount(side) + (rivals && leads_inland(survey, parcel, &sites[seed]) ? SITE_COUNT : 0);
        if (score > highest && !ground_buries(ground, &sites[seed])) {
            highest = score;
            best = side;
        }
    }
    return best;
}

static struct texel_validity examine(const struct page_survey *survey, const struct parcel *parcel)
{
    const struct ground *ground = survey->plot.ground;
    const struct stand *anchor = &survey->plot.anchors[parcel->at].stand;
    unsigned signs = survey->signs[parcel->at];
    bool known_clear = signs == SIGN_BORDER;
    if (known_clear || (!(signs & SIGN_COVERED) && rim_is_clear(ground, parcel, anchor, true)))
        return (struct texel_validity){.flags = ground_buries(ground, anchor) ? VALIDITY_BURIED : 0};
    unsigned sites = choose_sites(survey, parcel, anchor->size);
    if (!sites) /* a sliver between the sites may still be outside */
        return (struct texel_validity){.sites = ALL_SITES, .flags = VALIDITY_BURIED};
    return (struct texel_validity){.sites = sites, .flags = sites == ALL_SITES ? 0 : VALIDITY_CUT};
}

static void find_footing(void *context, const struct parcel *parcel)
{
    const struct page_survey *survey = context;
    const struct stand *anchor = &survey->plot.anchors[parcel->at].stand;
    unsigned signs = survey->signs[parcel->at];
    struct texel_validity validity = {.flags = signs & SIGN_COVERED ? VALIDITY_BURIED : 0};
    bool near = is_near_an_edge(survey, parcel);
    if (near || (signs & SIGN_COVERED && signs & SIGN_BORDER))
        validity = examine(survey, parcel);
    if (!(validity.flags & VALIDITY_BURIED)) {
        validity.lift = find_lift(survey->bulges, parcel, anchor, near || signs & SIGN_BORDER, validity.sites);
        validity = lift_over_decals(survey->decals, parcel, anchor, validity);
    }
    survey->validities[parcel->index] = validity;
}

static void survey_page(const struct bulges *bulges, const struct decals *decals, const struct layout *layout,
                        uint32_t page, struct texel_validity *validities)
{
    struct page_survey survey = {.bulges = bulges, .decals = decals, .validities = validities};
    survey.signs = allocate(layout->pages[page].width, layout->pages[page].height);
    plot_create(&survey.plot, bulges->ground, layout, page, NULL, &(struct visitor){look_for_signs, &survey, NULL});
    plot_visit(&survey.plot, (struct visitor){look_at_whole_border, &survey, add_signs_of_bonds});
    plot_visit(&survey.plot, (struct visitor){find_footing, &survey, NULL});
    free(survey.signs);
    plot_free(&survey.plot);
}

struct probe_survey {
    const struct ground *ground;
    uint8_t *valid;
};

static void survey_probes(void *context, size_t first, size_t end)
{
    const struct probe_survey *survey = context;
    for (size_t i = first; i < end; i++)
        survey->valid[i] = !ground_encloses(survey->ground, survey->ground->scene->probes[i], (vec3){0, 1, 0}, 0);
}

void survey_scene(const struct ground *ground, const struct layout *layout, struct survey *survey)
{
    survey->validities = allocate(layout->texel_count, sizeof *survey->validities);
    struct bulges bulges = bulges_measure(ground);
    struct decals decals;
    decals_find(&decals, ground);
    for (uint32_t page = 0; page < layout->page_count; page++)
        survey_page(&bulges, &decals, layout, page, survey->validities);
    decals_free(&decals);
    bulges_free(&bulges);
    survey->valid_probes = allocate(ground->scene->probe_count, 1);
    parallel_for(ground->scene->probe_count, 64, survey_probes, &(struct probe_survey){ground, survey->valid_probes});
}

void survey_free(struct survey *survey)
{
    free(survey->validities);
    free(survey->valid_probes);
    *survey = (struct survey){0};
}
