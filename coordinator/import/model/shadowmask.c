#include "coordinator/import/model/shadowmask.h"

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

static uint32_t free_channel(const struct mixed_lamp *ranked, size_t index)
{
    uint32_t vacant = (1 << CHANNELS) - 1;
    for (size_t i = 0; vacant && i < index; i++) {
        const struct light *other = &ranked[i].lamp->light;
        if (other->mask_channel != NONE && overlap(other, &ranked[index].lamp->light))
            vacant &= ~(1u << other->mask_channel);
    }
    return vacant ? (uint32_t)__builtin_ctz(vacant) : NONE;
}

bool shadowmask_assign(struct lamp *lamps, size_t count, const struct job *job, struct warnings *warnings,
                       struct error *error)
{
    struct mixed_lamp *ranked = allocate(count, sizeof *ranked);
    size_t mixed = 0;
    for (struct lamp *lamp = lamps; lamp < lamps + count; lamp++)
        if (lamp->light.mask_channel != NONE)
            ranked[mixed++] = (struct mixed_lamp){lamp, lamp->light.type == LIGHT_SUN, strength_of(lamp)};
    qsort(ranked, mixed, sizeof *ranked, compare_importance);

    bool masked = job->settings.layers & LAYER_SHADOWMASK;
    struct name_list baked = {0};
    for (size_t i = 0; i < mixed && mixed <= MAX_MIXED; i++) {
        struct lamp *lamp = ranked[i].lamp;
        lamp->light.mask_channel = masked ? free_channel(ranked, i) : NONE;
        if (lamp->light.mask_channel == NONE)
            name_list_add(&baked, lamp->name);
    }
    free(ranked);
    name_list_warn(&baked, warnings, "mixed lights that are baked fully",
                   masked ? "four stronger ones reach the same places, so give them shorter ranges"
                          : "add shadowmask to `layers` to mix them");
    return mixed <= MAX_MIXED
           || fail(error, "%s: has %zu mixed lights, and the limit is %d", job->path, mixed, MAX_MIXED);
}
