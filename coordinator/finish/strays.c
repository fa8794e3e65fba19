#include "coordinator/finish/strays.h"

#include "common/grouping.h"
#include "common/parallel.h"
#include "coordinator/finish/fill.h"
#include "coordinator/finish/planes.h"
#include "coordinator/survey/nook.h"

enum { LOOKS = 16 }; /* upwards, and as many downwards */

#define LEAST_LIKENESS 0.9f /* the cosine between the normals of a stray and of the surface that goes on from it */
#define NEARNESS 4.0f       /* texels, to that surface */

/* A texel whose light a stray may take. With a page of NONE it is black. */
struct lender {
    uint32_t page, at;
    float level; /* its brightness; infinite if there is no lender */
};

struct lenders {
    struct lender items[2 * LOOKS];
    size_t count;
};

struct lending {
    const struct ground *ground;
    const struct finder *finder;
    const struct lightmaps *lightmaps;
    const struct strays *strays;
    uint64_t *texels;      /* the texel_key of each, in order */
    struct lender *chosen; /* for each */
};

/* Keeps the list in order, the darkest first. */
static void insert_lender(struct lenders *lenders, struct lender lender)
{
    size_t i = lenders->count++;
    for (; i && lenders->items[i - 1].level > lender.level; i--)
        lenders->items[i] = lenders->items[i - 1];
    lenders->items[i] = lender;
}

static uint64_t texel_key(uint32_t page, size_t at)
{
    return (uint64_t)page << 32 | at;
}

/* A texel that holds a stray may have the light of the wall's other side, and so lends nothing. */
static bool find_lender(const struct lending *lending, const struct stray *stray, struct hit hit, struct lender *lender)
{
    const struct uv_triangle *uv_triangle =
        finder_facet(lending->finder, (struct surface_point){hit.triangle, hit.barycentrics});
    if (!uv_triangle || uv_triangle->chart == stray->chart)
        return false;
    const struct lightmap *map = &lending->lightmaps->pages[uv_triangle->page];
    vec2 place = facet_place(uv_triangle, hit.barycentrics);
    uint32_t at =
        (uint32_t)clamped(place.y, 0, map->height - 1) * map->width + (uint32_t)clamped(place.x, 0, map->width - 1);
    *lender = (struct lender){uv_triangle->page, at, brightness(map->irradiance[at])};
    return map->samples[at] && map->states[at] != TEXEL_BURIED
           && !bsearch(&(uint64_t){texel_key(uv_triangle->page, at)}, lending->texels, lending->strays->count,
                       sizeof *lending->texels, compare_keys);
}

/* Lists the texels in view, and apart from that those nearby that face as the stray does. Returns whether any ray got
 * out of the scene. */
static bool look_round(const struct lending *lending, const struct stray *stray, struct lenders *all,
                       struct lenders *alike)
{
    const struct ground *ground = lending->ground;
    const struct stand *stand = &stray->stand;
    struct ray ray = ground_ray(ground, stand, stand->normal, FAR);
    ray.origin = ground_lookout(ground, stand);
    bool escaped = false;
    for (int i = 0; i < 2 * LOOKS; i++) {
        ray.direction = spread_direction(i / 2, LOOKS, scaled(stand->normal, i % 2 ? -1 : 1));
        struct hit hit = ground_closest(ground, ray);
        struct lender lender;
        escaped |= hit.triangle == NONE;
        if (hit.triangle == NONE || ground_hit_back(ground, ray, hit) || !find_lender(lending, stray, hit, &lender))
            continue;
        insert_lender(all, lender);
        if (dot3(ground_normal(ground, hit.triangle), stand->normal) > LEAST_LIKENESS
            && hit.distance < NEARNESS * stand->size)
            insert_lender(alike, lender);
    }
    return escaped;
}

static float brightest_tap(const struct lightmap *map, const struct stray *stray)
{
    float most = 0;
    for (int tap = 0; tap < TAP_COUNT; tap++)
        if (stray->taps >> tap & 1)
            most = greater(brightness(map->irradiance[tap_place(map->width, stray->x, stray->y, tap)]), most);
    return most;
}

/* The surface that goes on from a stray lends its light. In a sealed nook there may be none, and then it takes that of
 * one of the darker things in view, or black if nothing there has a lightmap. */
static struct lender choose_lender(const struct lending *lending, const struct stray *stray)
{
    const struct ground *ground = lending->ground;
    const struct stand *stand = &stray->stand;
    struct lenders all = {0}, alike = {0};
    bool escaped = look_round(lending, stray, &all, &alike);
    struct lender dark = all.count ? all.items[all.count / 8] : (struct lender){.page = NONE};
    struct lender next = alike.count >= LOOKS / 8 ? alike.items[alike.count / 2] : (struct lender){.level = INFINITY};
    float limit = SEALED_SHARE * brightest_tap(&lending->lightmaps->pages[stray->page], stray);
    if (!escaped && dark.level < limit && ground_is_sealed(ground, stand, stray->outside, SEALED_BREADTH))
        return next.level < limit && dark.level > 0 ? next : dark;
    return next.level < INFINITY && ground_is_roomy(ground, stand) ? next : (struct lender){.level = INFINITY};
}

static void choose_lenders(void *context, size_t first, size_t end)
{
    const struct lending *lending = context;
    for (size_t i = first; i < end; i++)
        lending->chosen[i] = choose_lender(lending, &lending->strays->items[i]);
}

static void lend(const struct lightmaps *lightmaps, struct lender lender, const struct lightmap *map, size_t at)
{
    struct planes to = lightmap_planes(map),
                  from = lender.page == NONE ? to : lightmap_planes(&lightmaps->pages[lender.page]);
    for (int plane = 0; plane < to.count; plane++)
        for (int i = 0, channels = to.each[plane].channels; i < channels; i++)
            to.each[plane].values[at * channels + i] =
                lender.page == NONE ? 0 : from.each[plane].values[(size_t)lender.at * channels + i];
}

void shield_strays(const struct ground *ground, const struct finder *finder, const struct strays *strays,
                   uint32_t *const *owners, const struct lightmaps *lightmaps)
{
    struct lending lending = {ground,
                              finder,
                              lightmaps,
                              strays,
                              allocate(strays->count, sizeof(uint64_t)),
                              allocate(strays->count, sizeof(struct lender))};
    for (size_t i = 0; i < strays->count; i++) {
        const struct stray *stray = &strays->items[i];
        lending.texels[i] = texel_key(stray->page, (size_t)stray->y * lightmaps->pages[stray->page].width + stray->x);
    }
    qsort(lending.texels, strays->count, sizeof *lending.texels, compare_keys);
    parallel_for(strays->count, 16, choose_lenders, &lending);
    for (size_t i = 0; i < strays->count; i++) {
        const struct stray *stray = &strays->items[i];
        const struct lightmap *map = &lightmaps->pages[stray->page];
        for (int tap = 0; tap < TAP_COUNT && lending.chosen[i].level < INFINITY; tap++) {
            if (!(stray->taps >> tap & 1))
                continue;
            size_t at = tap_place(map->width, stray->x, stray->y, tap);
            if (outshines(map, at, lending.chosen[i].level))
                lend(lightmaps, lending.chosen[i], map, at);
            owners[stray->page][at] = UNOWNED;
        }
    }
    free(lending.texels);
    free(lending.chosen);
}
