/* A few paths say nothing of a space that is black, or lit through a small opening or by a hot spot. So the dim islands
 * that see each other are judged together, by the light that the edit could send into them beside what they have. That
 * is found with photons from the bounds of what has moved and from the lamps that have changed. */
#include "common/grouping.h"
#include "common/memory.h"
#include "common/parallel.h"
#include "common/scene.h"
#include "coordinator/update/islands.h"
#include "kernels/random.h"

enum {
    LINKS = 8 /* from each dim island */,
    PHOTONS = 1 << 16 /* from the boxes, and as many from the lamps */,
    LANDINGS = 2
};

struct island_links {
    uint32_t islands[LINKS], rays;
};

struct edit_photon {
    struct random_walk walk;
    double lumens;
    uint32_t landings[LANDINGS], rays;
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

/* Returns each island's space, and gives how many there are. An island that is not dim is alone in one. */
static uint32_t *find_spaces(struct space_search *search, uint32_t *count)
{
    const struct islands *islands = search->islands;
    uint32_t *spaces = sets_create(islands->count);
    search->links = allocate(islands->count, sizeof *search->links);
    parallel_for(islands->count, 256, trace_links, search);
    for (size_t from = 0; from < islands->count; from++) {
        const struct island_links *links = &search->links[from];
        for (uint32_t i = 0; i < LINKS && islands->items[from].is_dim; i++)
            if (links->islands[i] != NONE && islands->items[links->islands[i]].is_dim)
                sets_join(spaces, from, links->islands[i]);
        search->rays += links->rays;
    }
    free(search->links);
    *count = sets_number(spaces, islands->count);
    return spaces;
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
                                     6.0 * area * lux / count,
                                     {0},
                                     0};
        APPEND(search->photons, search->photon_count, photon);
    }
}

/* A lamp's photons count as enough to change any space that they enter. */
static void add_lamp_photons(struct space_search *search, const struct scene *own, const double shift[3],
                             float room_size)
{
    for (uint32_t i = 0; own->light_count && i < PHOTONS / 2 + own->light_count; i++) {
        struct light light = own->lights[i % own->light_count];
        light.position = plus(light.position, (vec3){shift[0], shift[1], shift[2]});
        if (light.type != LIGHT_SUN)
            APPEND(search->photons, search->photon_count,
                   (struct edit_photon){
                       walk_from_lamp(search->occluders->scene, search->occluders->tracer, &light, room_size, hash(i)),
                       INFINITY,
                       {0},
                       0});
    }
}

static void trace_photons(void *context, size_t first, size_t end)
{
    const struct space_search *search = context;
    for (struct edit_photon *photon = search->photons + first; photon < search->photons + end; photon++)
        for (uint32_t i = 0, island = ray_enter_bounds(&photon->walk.ray, search->bounds) ? 0 : NONE; i < LANDINGS; i++)
            photon->landings[i] = island =
                island == NONE ? NONE : islands_follow(search->islands, &photon->walk, &photon->rays);
}

static void shoot_from_edit(struct space_search *search, const struct light_comparison *comparison)
{
    const struct surface_differences *differences = comparison->differences;
    float lux = lux_at_edit(comparison, search->islands);
    for (size_t i = 0; i < differences->box_count; i++)
        add_box_photons(search, differences->boxes[i], 6 * (PHOTONS / 6 / differences->box_count + 1), lux);
    float room_size = least_room_size(largest(minus(search->bounds.high, search->bounds.low)));
    add_lamp_photons(search, comparison->own_light[0], differences->shift, room_size);
    add_lamp_photons(search, comparison->own_light[1], (double[3]){0}, room_size);
    parallel_for(search->photon_count, 256, trace_photons, search);
}

/* Returns by how many lumens each space's change is over what it tolerates. */
static double *weigh_spaces(struct space_search *search, const uint32_t *spaces, uint32_t count)
{
    const struct islands *islands = search->islands;
    double *excess = allocate(count, sizeof *excess);
    for (const struct island *island = islands->items; island < islands->items + islands->count; island++)
        if (island->tally.count && isfinite(island->texel_area))
            excess[spaces[island - islands->items]] +=
                island->received
                + (double)island->texel_area
                      * (island->tally.changed_lux - island->tally.lux * island->tally.tolerance / island->tally.count);
    for (const struct edit_photon *photon = search->photons; photon < search->photons + search->photon_count;
         photon++) {
        for (uint32_t i = 0; i < LANDINGS && photon->landings[i] != NONE; i++)
            excess[spaces[photon->landings[i]]] += photon->lumens / (i + 1);
        search->rays += photon->rays;
    }
    return excess;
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
                                  .rays = 0};
    uint32_t count, *spaces = find_spaces(&search, &count);
    shoot_from_edit(&search, comparison);
    double *excess = weigh_spaces(&search, spaces, count);
    bool has_other_daylight = scene_daylight(comparison->own_light[0]) + scene_daylight(comparison->own_light[1]) > 0;
    for (const struct island *island = islands->items; island < islands->items + islands->count; island++)
        if (island->is_dim
            && (excess[spaces[island - islands->items]] > 0 || (has_other_daylight && island->tally.lit)))
            tile_mask_add(&islands->stale[island->tile], &island->texels);
    free(excess);
    free(spaces);
    free(search.photons);
    return search.rays;
}
