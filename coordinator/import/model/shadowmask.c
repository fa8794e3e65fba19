#include "coordinator/import/model/shadowmask.h"

#include <float.h>

#include "common/box_bvh.h"
#include "common/name_list.h"

enum { CHANNELS = 4, MAX_MIXED = 1 << 15 };

/* Lamps are ranked before their IES profiles are read, so a lamp with a profile is assumed to have this
 * intensity. */
#define USUAL_CANDELA 100.0f

struct mixed_lamp {
    struct lamp *lamp;
    bool sun;
    float strength; /* lux for a sun, and otherwise roughly lumens */
};

static float strength_of(const struct lamp *lamp)
{
    const struct light *light = &lamp->light;
    float strength = brightness(light->intensity) * (lamp->ies ? USUAL_CANDELA : 1);
    switch (light->type) {
    case LIGHT_POINT:
        return strength * 4 * PI;
    case LIGHT_SPOT:
        return strength * PI * (2 - light->cos_inner - light->cos_outer);
    case LIGHT_RECT:
        return strength * PI * light->size.x * light->size.y;
    case LIGHT_DISC:
        return strength * square(PI * light->radius);
    default:
        return strength;
    }
}

static int compare_importance(const void *left, const void *right)
{
    const struct mixed_lamp *a = left, *b = right;
    if (a->sun != b->sun)
        return b->sun - a->sun;
    if (a->strength != b->strength)
        return a->strength > b->strength ? -1 : 1;
    return (a->lamp > b->lamp) - (a->lamp < b->lamp);
}

/* A light with no range reaches everywhere. */
static bool overlap(const struct light *a, const struct light *b)
{
    vec3 apart = minus(a->position, b->position);
    return a->range == 0 || b->range == 0 || dot3(apart, apart) < square(a->range + a->radius + b->range + b->radius);
}

/* A BVH over the ranked lamps' ranges. Each node knows which channels are taken below it, so a search skips the
 * subtrees that cannot rule out another channel. */
struct channel_search {
    const struct mixed_lamp *ranked;
    struct box_bvh bvh;
    uint32_t *leaves; /* for each ranked lamp, its node */
    uint8_t *taken;   /* for each node, a bit for each channel */
    uint8_t *own;     /* for each ranked lamp, the bit of the channel that it has taken, or 0 */
};

/* The margins cover the rounding here and in `overlap`, which alone decides. */
static struct box range_bounds(const void *ranked, uint32_t index)
{
    const struct light *light = &((const struct mixed_lamp *)ranked)[index].lamp->light;
    float rounding = 4 * FLT_EPSILON * largest(max3(light->position, scaled(light->position, -1))) + 1e-18f;
    float radius = light->range == 0 ? FLT_MAX : 1.001f * (light->range + light->radius) + rounding;
    return box_widened((struct box){light->position, light->position}, radius);
}

static struct channel_search channel_search_create(const struct mixed_lamp *ranked, size_t count)
{
    struct box_bvh bvh = box_bvh_create(ranked, count, range_bounds);
    struct channel_search search = {ranked, bvh, allocate(count, sizeof(uint32_t)),
                                    allocate(2 * bvh.leaf_count, sizeof(uint8_t)), allocate(count, sizeof(uint8_t))};
    for (size_t i = 0; i < count; i++)
        search.leaves[bvh.order[i]] = bvh.leaf_count + i / BOX_BVH_LEAF_ITEMS;
    return search;
}

/* Returns those of the `vacant` channels that no lamp under the node has taken where it overlaps lamp `index`. */
static uint32_t vacant_under(const struct channel_search *search, size_t node, uint32_t index, uint32_t vacant)
{
    const struct box_bvh *bvh = &search->bvh;
    if (!(search->taken[node] & vacant) || !boxes_overlap(bvh->boxes[node], range_bounds(search->ranked, index)))
        return vacant;
    if (node < bvh->leaf_count)
        return vacant_under(search, 2 * node + 1, index, vacant_under(search, 2 * node, index, vacant));
    size_t first = (node - bvh->leaf_count) * BOX_BVH_LEAF_ITEMS;
    for (size_t i = first; i < first + BOX_BVH_LEAF_ITEMS && i < bvh->count; i++)
        if (overlap(&search->ranked[bvh->order[i]].lamp->light, &search->ranked[index].lamp->light))
            vacant &= ~search->own[bvh->order[i]];
    return vacant;
}

/* Gives the ranked lamp `index` the first channel that no overlapping lamp has taken, and returns that or NONE. */
static uint32_t take_channel(struct channel_search *search, uint32_t index)
{
    uint32_t vacant = vacant_under(search, 1, index, (1 << CHANNELS) - 1);
    if (!vacant)
        return NONE;

    uint32_t channel = __builtin_ctz(vacant);
    search->own[index] = 1 << channel;
    for (size_t node = search->leaves[index]; node; node /= 2)
        search->taken[node] |= 1 << channel;
    return channel;
}

bool shadowmask_assign(struct lamp *lamps, size_t count, const struct job *job, struct warnings *warnings,
                       struct error *error)
{
    struct mixed_lamp *ranked = allocate(count, sizeof *ranked);
    size_t mixed = 0;
    for (struct lamp *lamp = lamps; lamp < lamps + count; lamp++)
        if (lamp->light.mask_channel < CHANNELS)
            ranked[mixed++] = (struct mixed_lamp){lamp, lamp->light.type == LIGHT_SUN, strength_of(lamp)};
    if (mixed > MAX_MIXED) {
        free(ranked);
        return fail(error, "%s: has %zu mixed lights, and the limit is %d", job->path, mixed, MAX_MIXED);
    }
    qsort(ranked, mixed, sizeof *ranked, compare_importance);

    bool masked = job->settings.layers & LAYER_SHADOWMASK;
    struct name_list baked = {0};
    struct channel_search search = channel_search_create(ranked, mixed);
    for (size_t i = 0; i < mixed; i++) {
        struct lamp *lamp = ranked[i].lamp;
        lamp->light.mask_channel = masked ? take_channel(&search, i) : NONE;
        if (lamp->light.mask_channel == NONE)
            name_list_add(&baked, lamp->name);
    }
    box_bvh_free(&search.bvh);
    free(search.own);
    free(search.leaves);
    free(search.taken);
    free(ranked);
    name_list_warn(&baked, warnings, "mixed lights that are baked fully",
                   masked ? "four stronger ones reach the same places, so give them shorter ranges"
                          : "add shadowmask to `layers` to mix them");
    return true;
}
