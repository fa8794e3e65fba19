#include "coordinator/import/model/shadowmask.h"

#include <float.h>

#include "common/box_tree.h"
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
    struct box_tree bvh;
    uint32_t *leaves; /* for each ranked lamp, its node */
    uint8_t *taken;   /* for each node, a bit for each channel */
};

/* The margin covers the rounding in `overlap`, which alone decides. */
static double bounding_radius(const struct light *light)
{
    return light->range == 0 ? FLT_MAX : 1.001 * ((double)light->range + light->radius) + 1e-18;
}

static bool reaches_box(const struct light *light, const struct aabb *box)
{
    double squared = 0, radius = bounding_radius(light);
    for (uint32_t axis = 0; axis < 3; axis++) {
        double at = component(light->position, axis), gap = fmax(fmax(box->low[axis] - at, at - box->high[axis]), 0);
        squared += gap * gap;
    }
    return squared <= radius * radius;
}

static struct aabb range_bounds(const struct light *light)
{
    double radius = bounding_radius(light);
    vec3 at = light->position;
    return (struct aabb){{at.x - radius, at.y - radius, at.z - radius}, {at.x + radius, at.y + radius, at.z + radius}};
}

static struct channel_search channel_search_create(const struct mixed_lamp *ranked, size_t count)
{
    struct box_node *boxes = allocate(count, sizeof *boxes);
    for (size_t i = 0; i < count; i++)
        boxes[i] = box_leaf(range_bounds(&ranked[i].lamp->light), i);
    struct channel_search search = {ranked, box_tree_build(boxes, count), allocate(count, sizeof(uint32_t)),
                                    allocate(2 * count, sizeof(uint8_t))};
    for (size_t node = 0; node < search.bvh.count; node++)
        if (search.bvh.nodes[node].end == node + 1)
            search.leaves[search.bvh.nodes[node].least_item] = node;
    free(boxes);
    return search;
}

/* Gives the ranked lamp `index` the first channel that no overlapping lamp has taken, and returns that or NONE. */
static uint32_t take_channel(struct channel_search *search, size_t index)
{
    const struct box_node *nodes = search->bvh.nodes;
    const struct light *light = &search->ranked[index].lamp->light;
    uint32_t leaf = search->leaves[index], vacant = (1 << CHANNELS) - 1;
    for (size_t node = 0; vacant && node < search->bvh.count;) {
        bool entered = search->taken[node] & vacant && reaches_box(light, &nodes[node].box);
        if (entered && nodes[node].end == node + 1
            && overlap(&search->ranked[nodes[node].least_item].lamp->light, light))
            vacant &= ~search->taken[node];
        node = entered ? node + 1 : nodes[node].end;
    }
    if (!vacant)
        return NONE;

    uint32_t channel = __builtin_ctz(vacant);
    for (size_t node = 0; node <= leaf; node = leaf < nodes[node].end ? node + 1 : nodes[node].end)
        search->taken[node] |= leaf < nodes[node].end ? 1 << channel : 0;
    return channel;
}

bool shadowmask_assign(struct lamp *lamps, size_t count, const struct job *job, struct warnings *warnings,
                       struct error *error)
{
    struct mixed_lamp *ranked = allocate(count, sizeof *ranked);
    size_t mixed = 0;
    for (struct lamp *lamp = lamps; lamp < lamps + count; lamp++)
        if (lamp->light.mask_channel != NONE)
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
    free(search.bvh.nodes);
    free(search.leaves);
    free(search.taken);
    free(ranked);
    name_list_warn(&baked, warnings, "mixed lights that are baked fully",
                   masked ? "four stronger ones reach the same places, so give them shorter ranges"
                          : "add shadowmask to `layers` to mix them");
    return true;
}
