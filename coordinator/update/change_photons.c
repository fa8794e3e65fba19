/* Sends photons from where an edit has changed the light: from the changed islands, from the changed lamps, from the
 * other lamps by way of the changed surfaces, and from the bounds of those surfaces. */
#include "common/box_bvh.h"
#include "common/memory.h"
#include "common/parallel.h"
#include "common/scene.h"
#include "coordinator/update/islands.h"
#include "coordinator/visibility/lamp_photon.h"
#include "kernels/random.h"

enum { FEWEST_PHOTONS = 1 << 12, MOST_PHOTONS = 1 << 16 }; /* of each kind */

static const float albedo = 0.6f;

/* A photon whose flux is only an upper bound counts only where the trial paths say nothing. */
enum photon_use { COUNTS_ANYWHERE, COUNTS_ON_DIM, COUNTS_ON_DIM_OR_AFTER_A_BOUNCE };

struct change_photon {
    struct random_walk walk;
    float lumens;
    enum photon_use use;
    uint32_t landing, rays;
};

struct photon_shooting {
    const struct occluders *occluders;
    const struct islands *islands;
    struct box bounds;
    uint32_t each_kind;
    struct change_photon *photons;
    size_t count;
    uint64_t rays;
};

static void add_photon(struct photon_shooting *shooting, struct random_walk walk, float lumens, enum photon_use use)
{
    if (lumens > 0 && isfinite(lumens))
        APPEND(shooting->photons, shooting->count, (struct change_photon){walk, lumens, use, NONE, 0});
}

static float changed_flux(const struct island *island)
{
    float flux = island->tally.changed_lux * island->texel_area;
    return isfinite(flux) ? flux : 0;
}

/* They are spread by the square root of the flux, since a faint beam may be all the light of another room. */
static void add_island_photons(struct photon_shooting *shooting)
{
    const struct island *all = shooting->islands->items, *end = all + shooting->islands->count;
    double total = 0, passed = 0;
    for (const struct island *island = all; island < end; island++)
        total += sqrtf(changed_flux(island));
    uint32_t count = 0;
    for (const struct island *island = all; island < end; island++)
        for (passed += sqrtf(changed_flux(island)); (count + 0.5) * total < passed * shooting->each_kind; count++)
            add_photon(shooting,
                       walk_from_surface(shooting->occluders->scene, shooting->occluders->tracer,
                                         island->point.triangle, island->point.barycentrics, false, hash(count)),
                       albedo * sqrtf(changed_flux(island)) * (float)(total / shooting->each_kind), COUNTS_ANYWHERE);
}

/* An upper estimate of the lux that a changed surface may block or reflect. */
static float lux_at_edit(const struct light_comparison *comparison, const struct islands *islands)
{
    float lux = comparison->daylight;
    for (const struct island *island = islands->items; island < islands->items + islands->count; island++)
        if (island->tally.changed)
            lux = greater(lux, (island->tally.lux + island->tally.changed_lux) / island->tally.count);
    return lux;
}

/* Each of a box's six faces gets as many photons as any other, with its own share of the flux. */
static void add_box_photons(struct photon_shooting *shooting, struct box box, uint32_t count, float lux)
{
    vec3 size = minus(box.high, box.low);
    for (uint32_t i = 0; i < count; i++) {
        uint32_t seed = hash_pair(hash(shooting->count), i), axis = i % 3;
        float at[3] = {to_fraction(hash_pair(seed, 1)), to_fraction(hash_pair(seed, 2)),
                       to_fraction(hash_pair(seed, 3))};
        at[axis] = (float)(i % 2);
        vec3 start = plus(box.low, product(size, (vec3){at[0], at[1], at[2]}));
        float area = component(size, (axis + 1) % 3) * component(size, (axis + 2) % 3);
        add_photon(shooting, walk_from_point(shooting->occluders->scene, shooting->occluders->tracer, start, seed),
                   6 * area * lux / (float)count, COUNTS_ON_DIM);
    }
}

static struct box box_at(const void *boxes, uint32_t item)
{
    return ((const struct box *)boxes)[item];
}

/* Takes a walk's first step, and returns whether that ends in one of the boxes. */
static bool bounces_in(struct random_walk *walk, const struct box_bvh *boxes)
{
    return walk_step(walk)
           && box_bvh_overlaps(boxes,
                               box_widened((struct box){walk->ray.origin, walk->ray.origin}, 1e-3f * walk->length));
}

/* With `by_way_of`, only the light that bounces within those boxes has changed. */
static void add_lamp_photons(struct photon_shooting *shooting, const struct scene *lamps, const double shift[3],
                             const struct box_bvh *by_way_of)
{
    uint32_t each = lamps->light_count ? shooting->each_kind / lamps->light_count + 1 : 0;
    for (uint32_t i = 0; i < each * lamps->light_count; i++) {
        struct light light = lamps->lights[i / each];
        if (light.type == LIGHT_SUN)
            continue;
        light.position = plus(light.position, (vec3){shift[0], shift[1], shift[2]});
        struct lamp_photon photon = lamp_photon_create(shooting->occluders, shooting->bounds, lamps, &light, hash(i));
        if (photon.lumens > 0 && (!by_way_of || bounces_in(&photon.walk, by_way_of)))
            add_photon(shooting, photon.walk, photon.lumens / (float)each,
                       by_way_of ? COUNTS_ANYWHERE : COUNTS_ON_DIM_OR_AFTER_A_BOUNCE);
        shooting->rays += by_way_of ? 2 : 1;
    }
}

static void add_surface_photons(struct photon_shooting *shooting, const struct light_comparison *comparison)
{
    const struct box *boxes = comparison->differences->changed_boxes;
    size_t count = comparison->differences->changed_box_count;
    float lux = lux_at_edit(comparison, shooting->islands);
    for (size_t i = 0; i < count; i++)
        add_box_photons(shooting, boxes[i], 6 * (shooting->each_kind / 6 / count + 1), lux);
    struct box_bvh bvh = box_bvh_create(boxes, count, box_at);
    add_lamp_photons(shooting, comparison->shared_light, (double[3]){0}, &bvh);
    box_bvh_free(&bvh);
}

static void trace_photons(void *context, size_t first, size_t end)
{
    const struct photon_shooting *shooting = context;
    for (struct change_photon *photon = shooting->photons + first; photon < shooting->photons + end; photon++)
        if (ray_enter_bounds(&photon->walk.ray, shooting->bounds))
            photon->landing = islands_follow(shooting->islands, &photon->walk, &photon->rays);
}

static bool counts(const struct change_photon *photon, const struct islands *islands)
{
    return photon->landing != NONE
           && (photon->use == COUNTS_ANYWHERE || islands->items[photon->landing].is_dim
               || (photon->use == COUNTS_ON_DIM_OR_AFTER_A_BOUNCE && photon->walk.steps > 1));
}

float *shoot_change_photons(const struct light_comparison *comparison, const struct islands *islands, uint64_t *rays)
{
    struct photon_shooting shooting = {
        comparison->occluders, islands, scene_bounds(comparison->occluders->scene),
        .each_kind = (uint32_t)clamped((float)comparison->layout->texel_count, FEWEST_PHOTONS, MOST_PHOTONS)};
    add_island_photons(&shooting);
    add_lamp_photons(&shooting, comparison->own_light[0], comparison->differences->shift, NULL);
    add_lamp_photons(&shooting, comparison->own_light[1], (double[3]){0}, NULL);
    if (comparison->differences->changed_box_count)
        add_surface_photons(&shooting, comparison);
    parallel_for(shooting.count, 256, trace_photons, &shooting);
    float *lumens = allocate(islands->count, sizeof *lumens);
    for (const struct change_photon *photon = shooting.photons; photon < shooting.photons + shooting.count; photon++) {
        if (counts(photon, islands))
            lumens[photon->landing] += photon->lumens;
        *rays += photon->rays;
    }
    *rays += shooting.rays;
    free(shooting.photons);
    return lumens;
}
