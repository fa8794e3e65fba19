/* A few paths say nothing of a space that is black, or lit through a small opening or by a hot spot. So the light that
 * the edit could send into it is estimated from above, with photons from the bounds of what has moved and from the
 * lamps that have changed. That light then bounces along random links between the dim islands, and is compared with
 * what each of them has. */
#include "common/memory.h"
#include "common/parallel.h"
#include "common/scene.h"
#include "coordinator/update/islands.h"
#include "coordinator/visibility/lamp_photon.h"
#include "kernels/random.h"

enum {
    LINKS = 8 /* from each dim island */,
    PHOTONS = 1 << 16 /* from the boxes, and as many from the lamps */,
    BOUNCES = 8
};

static const float albedo = 0.7f;

struct island_links {
    uint32_t islands[LINKS], rays;
};

struct edit_photon {
    struct random_walk walk;
    float lumens;
    uint32_t landing, rays;
};

struct space_search {
    const struct occluders *occluders;
    const struct islands *islands;
    struct box bounds;
    struct island_links *links;
    struct edit_photon *photons;
    size_t photon_count;
    uint64_t rays;
};

static void trace_links(void *context, size_t first, size_t end)
{
    const struct space_search *search = context;
    for (const struct island *island = search->islands->items + first; first < end; first++, island++)
        for (uint32_t i = 0; i < LINKS && island->is_dim; i++) {
            struct random_walk walk =
                walk_from_surface(search->occluders->scene, search->occluders->tracer, island->point.triangle,
                                  island->point.barycentrics, false, hash_pair(hash(first), i));
            search->links[first].islands[i] = islands_follow(search->islands, &walk, &search->links[first].rays);
        }
}

/* An upper estimate of the lux that a moved surface may block or reflect. */
static float lux_at_edit(const struct light_comparison *comparison, const struct islands *islands)
{
    float lux = comparison->daylight;
    for (const struct island *island = islands->items; island < islands->items + islands->count; island++)
        if (island->tally.changed)
            lux = greater(lux, (island->tally.lux + island->tally.changed_lux) / island->tally.count);
    return lux;
}

/* Each of a box's six faces gets as many photons as any other, with its own share of the flux. */
static void add_box_photons(struct space_search *search, struct box box, uint32_t count, float lux)
{
    vec3 size = minus(box.high, box.low);
    for (uint32_t i = 0; i < count; i++) {
        uint32_t seed = hash(search->photon_count), axis = i % 3;
        float at[3] = {to_fraction(hash_pair(seed, 1)), to_fraction(hash_pair(seed, 2)),
                       to_fraction(hash_pair(seed, 3))};
        at[axis] = (float)(i % 2);
        vec3 start = plus(box.low, product(size, (vec3){at[0], at[1], at[2]}));
        float area = component(size, (axis + 1) % 3) * component(size, (axis + 2) % 3);
        struct edit_photon photon = {walk_from_point(search->occluders->scene, search->occluders->tracer, start, seed),
                                     6 * area * lux / (float)count, NONE, 0};
        APPEND(search->photons, search->photon_count, photon);
    }
}

static void add_lamp_photons(struct space_search *search, const struct scene *own, const double shift[3])
{
    uint32_t each = own->light_count ? PHOTONS / 2 / own->light_count + 1 : 0;
    for (uint32_t i = 0; i < each * own->light_count; i++) {
        struct light light = own->lights[i / each];
        light.position = plus(light.position, (vec3){shift[0], shift[1], shift[2]});
        struct lamp_photon photon = light.type == LIGHT_SUN
                                        ? (struct lamp_photon){0}
                                        : lamp_photon_create(search->occluders, search->bounds, own, &light, hash(i));
        if (photon.lumens > 0)
            APPEND(search->photons, search->photon_count,
                   (struct edit_photon){photon.walk, photon.lumens / (float)each, NONE, 0});
    }
}

static void trace_photons(void *context, size_t first, size_t end)
{
    const struct space_search *search = context;
    for (struct edit_photon *photon = search->photons + first; photon < search->photons + end; photon++)
        if (ray_enter_bounds(&photon->walk.ray, search->bounds))
            photon->landing = islands_follow(search->islands, &photon->walk, &photon->rays);
}

static void shoot_from_edit(struct space_search *search, const struct light_comparison *comparison)
{
    const struct surface_differences *differences = comparison->differences;
    float lux = lux_at_edit(comparison, search->islands);
    for (size_t i = 0; i < differences->box_count; i++)
        add_box_photons(search, differences->boxes[i], 6 * (PHOTONS / 6 / differences->box_count + 1), lux);
    add_lamp_photons(search, comparison->own_light[0], differences->shift);
    add_lamp_photons(search, comparison->own_light[1], (double[3]){0});
    parallel_for(search->photon_count, 256, trace_photons, search);
}

/* Returns the change on each island, in lux, before it bounces among the dim ones. */
static float *first_changes(struct space_search *search)
{
    const struct islands *islands = search->islands;
    float *changes = allocate(islands->count, sizeof *changes);
    for (const struct edit_photon *photon = search->photons; photon < search->photons + search->photon_count;
         photon++) {
        if (photon->landing != NONE)
            changes[photon->landing] += photon->lumens;
        search->rays += photon->rays;
    }
    for (size_t i = 0; i < islands->count; i++) {
        const struct island *island = &islands->items[i];
        float lux = island->is_dim ? (changes[i] + (float)island->received) / island->texel_area : 0;
        changes[i] = ((isfinite(lux) ? lux : 0) + island->tally.changed_lux) / (float)island->size;
        search->rays += search->links[i].rays;
    }
    return changes;
}

/* Each round uses the values that it has already changed, and so covers a bounce or more. */
static float *bounce_changes(const struct space_search *search, const float *first)
{
    const struct islands *islands = search->islands;
    float *changes = duplicate(first, islands->count, sizeof *first);
    for (int round = 0; round < BOUNCES; round++)
        for (size_t i = 0; i < islands->count; i++) {
            float sum = 0;
            for (int link = 0; link < LINKS && islands->items[i].is_dim; link++)
                sum += search->links[i].islands[link] == NONE ? 0 : changes[search->links[i].islands[link]];
            changes[i] = first[i] + albedo * sum / LINKS;
        }
    return changes;
}

static bool has_changed(const struct island *island, float change)
{
    return change * square(island->tally.count) > island->tally.lux * island->tally.tolerance;
}

/* Daylight may come through an opening that no photon finds. */
uint64_t mark_dim_spaces(const struct light_comparison *comparison, const struct islands *islands)
{
    bool has_any = false;
    for (size_t i = 0; i < islands->count; i++)
        has_any |= islands->items[i].is_dim;
    if (!has_any)
        return 0;
    struct space_search search = {comparison->occluders, islands, scene_bounds(comparison->occluders->scene),
                                  .links = allocate(islands->count, sizeof *search.links)};
    parallel_for(islands->count, 256, trace_links, &search);
    shoot_from_edit(&search, comparison);
    float *first = first_changes(&search), *changes = bounce_changes(&search, first);
    bool has_other_daylight = scene_daylight(comparison->own_light[0]) + scene_daylight(comparison->own_light[1]) > 0;
    for (const struct island *island = islands->items; island < islands->items + islands->count; island++)
        if (island->is_dim
            && (has_changed(island, changes[island - islands->items]) || (has_other_daylight && island->tally.lit)))
            tile_mask_add(&islands->stale[island->tile], &island->texels);
    free(first);
    free(changes);
    free(search.links);
    free(search.photons);
    return search.rays;
}
