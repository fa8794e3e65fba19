#include "common/finish/slivers.h"

#include "common/finish/fill.h"
#include "common/finish/planes.h"
#include "common/geometry/sealed_space.h"
#include "common/grouping.h"
#include "common/parallel.h"

enum { PROBE_RAYS = 16 }; /* upwards, and as many downwards */

#define MIN_NORMAL_COSINE                                                                                             \
    0.9f                        /* the cosine between the normals of a sliver and of the surface that goes on from it \
                                 */
#define MAX_DONOR_DISTANCE 4.0f /* texels, to that surface */

/* A texel whose light a sliver may take. With a page of NONE it is black. */
struct light_donor {
    uint32_t page, at;
    float level; /* its brightness; infinite if there is no donor */
};

struct light_donors {
    struct light_donor items[2 * PROBE_RAYS];
    size_t count;
};

struct sliver_fix {
    const struct occluders *occluders;
    const struct uv_lookup *uv_lookup;
    const struct lightmaps *lightmaps;
    const struct slivers *slivers;
    uint64_t *texels;           /* the texel_key of each, in order */
    struct light_donor *chosen; /* for each */
};

/* Keeps the list in order, the darkest first. */
static void insert_donor(struct light_donors *donors, struct light_donor donor)
{
    size_t i = donors->count++;
    for (; i && donors->items[i - 1].level > donor.level; i--)
        donors->items[i] = donors->items[i - 1];
    donors->items[i] = donor;
}

static uint64_t texel_key(uint32_t page, size_t at)
{
    return (uint64_t)page << 32 | at;
}

/* A texel that holds a sliver may have the light of the wall's other side, and so cannot be a donor. */
static bool find_donor(const struct sliver_fix *fix, const struct sliver *sliver, struct hit hit,
                       struct light_donor *donor)
{
    const struct uv_triangle *uv_triangle = uv_lookup_triangle(fix->uv_lookup, hit.triangle, hit.barycentrics);
    if (!uv_triangle || uv_triangle->chart == sliver->chart)
        return false;
    const struct lightmap *map = &fix->lightmaps->pages[uv_triangle->page];
    vec2 place = uv_triangle_page_coords(uv_triangle, hit.barycentrics);
    uint32_t at =
        (uint32_t)clamped(place.y, 0, map->height - 1) * map->width + (uint32_t)clamped(place.x, 0, map->width - 1);
    *donor = (struct light_donor){uv_triangle->page, at, brightness(map->irradiance[at])};
    return map->samples[at] && map->states[at] != TEXEL_BURIED
           && !bsearch(&(uint64_t){texel_key(uv_triangle->page, at)}, fix->texels, fix->slivers->count,
                       sizeof *fix->texels, compare_keys);
}

/* Lists the texels in view, and apart from that those nearby that face as the sliver does. Returns whether any ray got
 * out of the scene. */
static bool gather_donors(const struct sliver_fix *fix, const struct sliver *sliver, struct light_donors *all,
                          struct light_donors *alike)
{
    const struct occluders *occluders = fix->occluders;
    const struct texel_point *point = &sliver->point;
    struct ray ray = occluders_ray_from(occluders, point, point->normal, FAR);
    ray.origin = viewpoint_above(occluders, point);
    bool escaped = false;
    for (int i = 0; i < 2 * PROBE_RAYS; i++) {
        ray.direction = fibonacci_hemisphere(i / 2, PROBE_RAYS, scaled(point->normal, i % 2 ? -1 : 1));
        struct hit hit = occluders_closest(occluders, ray);
        struct light_donor donor;
        escaped |= hit.triangle == NONE;
        if (hit.triangle == NONE || occluders_hit_back(occluders, ray, hit) || !find_donor(fix, sliver, hit, &donor))
            continue;
        insert_donor(all, donor);
        if (dot3(occluders_normal(occluders, hit.triangle), point->normal) > MIN_NORMAL_COSINE
            && hit.distance < MAX_DONOR_DISTANCE * point->size)
            insert_donor(alike, donor);
    }
    return escaped;
}

static float brightest_tap(const struct lightmap *map, const struct sliver *sliver)
{
    float most = 0;
    for (int tap = 0; tap < TAP_COUNT; tap++)
        if (sliver->taps >> tap & 1)
            most = greater(brightness(map->irradiance[tap_index(map->width, sliver->x, sliver->y, tap)]), most);
    return most;
}

/* A sliver takes the light of the surface that continues it. A sealed nook may have none, and then it takes that of
 * one of the darker things in view, or black if nothing there has a lightmap. */
static struct light_donor choose_donor(const struct sliver_fix *fix, const struct sliver *sliver)
{
    const struct occluders *occluders = fix->occluders;
    const struct texel_point *point = &sliver->point;
    struct light_donors all = {0}, alike = {0};
    bool escaped = gather_donors(fix, sliver, &all, &alike);
    struct light_donor dark = all.count ? all.items[all.count / 8] : (struct light_donor){.page = NONE};
    struct light_donor next =
        alike.count >= PROBE_RAYS / 8 ? alike.items[alike.count / 2] : (struct light_donor){.level = INFINITY};
    float limit = SEALED_MAX_RATIO * brightest_tap(&fix->lightmaps->pages[sliver->page], sliver);
    if (!escaped && dark.level < limit && point_is_sealed_in(occluders, point, sliver->outside, SEALED_MIN_WIDTH))
        return next.level < limit && dark.level > 0 ? next : dark;
    return next.level < INFINITY && point_has_clearance(occluders, point) ? next
                                                                          : (struct light_donor){.level = INFINITY};
}

static void choose_donors(void *context, size_t first, size_t end)
{
    const struct sliver_fix *fix = context;
    for (size_t i = first; i < end; i++)
        fix->chosen[i] = choose_donor(fix, &fix->slivers->items[i]);
}

static void copy_light(const struct lightmaps *lightmaps, struct light_donor donor, const struct lightmap *map,
                       size_t at)
{
    struct planes to = lightmap_planes(map),
                  from = donor.page == NONE ? to : lightmap_planes(&lightmaps->pages[donor.page]);
    for (int plane = 0; plane < to.count; plane++)
        for (int i = 0, channels = to.each[plane].channels; i < channels; i++)
            to.each[plane].values[at * channels + i] =
                donor.page == NONE ? 0 : from.each[plane].values[(size_t)donor.at * channels + i];
}

void fix_sliver_leaks(const struct occluders *occluders, const struct uv_lookup *uv_lookup,
                      const struct slivers *slivers, uint32_t *const *owners, const struct lightmaps *lightmaps)
{
    struct sliver_fix fix = {occluders,
                             uv_lookup,
                             lightmaps,
                             slivers,
                             allocate(slivers->count, sizeof(uint64_t)),
                             allocate(slivers->count, sizeof(struct light_donor))};
    for (size_t i = 0; i < slivers->count; i++) {
        const struct sliver *sliver = &slivers->items[i];
        fix.texels[i] = texel_key(sliver->page, (size_t)sliver->y * lightmaps->pages[sliver->page].width + sliver->x);
    }
    qsort(fix.texels, slivers->count, sizeof *fix.texels, compare_keys);
    parallel_for(slivers->count, 16, choose_donors, &fix);
    for (size_t i = 0; i < slivers->count; i++) {
        const struct sliver *sliver = &slivers->items[i];
        const struct lightmap *map = &lightmaps->pages[sliver->page];
        for (int tap = 0; tap < TAP_COUNT && fix.chosen[i].level < INFINITY; tap++) {
            if (!(sliver->taps >> tap & 1))
                continue;
            size_t at = tap_index(map->width, sliver->x, sliver->y, tap);
            if (is_brighter_than(map, at, fix.chosen[i].level))
                copy_light(lightmaps, fix.chosen[i], map, at);
            owners[sliver->page][at] = UNOWNED;
        }
    }
    free(fix.texels);
    free(fix.chosen);
}
