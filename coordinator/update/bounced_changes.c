/* A small, bright surface can light a whole room, and few of the room's trial paths hit it. So the changes that were
 * found are also sent on as photons, which show the rest of the room that its light has changed. */
#include "common/memory.h"
#include "common/parallel.h"
#include "coordinator/update/islands.h"
#include "kernels/random.h"

enum { FEWEST_PHOTONS = 1 << 12, MOST_PHOTONS = 1 << 18, BOUNCES = 3 };

static const float albedo = 0.6f; /* A rough figure will do, beside the noise of the changes themselves. */

struct change_photon {
    uint32_t source, landings[BOUNCES]; /* islands, or NONE */
    uint32_t rays;
};

struct photon_shooting {
    const struct light_comparison *comparison;
    const struct islands *islands;
    struct change_photon *photons;
};

uint32_t islands_follow(const struct islands *islands, struct random_walk *walk, uint32_t *rays)
{
    uint32_t steps = walk->steps;
    struct found_texel found = texel_finder_follow(&islands->finder, walk);
    *rays += walk->steps - steps + (found.texel == WALK_ESCAPED);
    if (found.texel >= WALK_ESCAPED)
        return NONE;
    size_t index = islands->tile_starts[found.tile];
    while (!tile_mask_has(&islands->items[index].texels, (int)(found.x % TILE_SIDE), (int)(found.y % TILE_SIDE)))
        index++;
    return index;
}

static void shoot(void *context, size_t first, size_t end)
{
    const struct photon_shooting *shooting = context;
    const struct occluders *occluders = shooting->comparison->occluders;
    for (struct change_photon *photon = shooting->photons + first; first < end; first++, photon++) {
        struct surface_point start = shooting->islands->items[photon->source].point;
        struct random_walk walk = walk_from_surface(occluders->scene, occluders->tracer, start.triangle,
                                                    start.barycentrics, false, hash(first));
        for (uint32_t bounce = 0, island = photon->source; bounce < BOUNCES; bounce++)
            photon->landings[bounce] = island =
                island == NONE ? NONE : islands_follow(shooting->islands, &walk, &photon->rays);
    }
}

static double changed_flux(const struct island *island)
{
    double flux = (double)island->tally.changed_lux * island->texel_area;
    return isfinite(flux) ? flux : 0;
}

/* Spreads the photons evenly over the change in flux, and returns the lumens of each. */
static double assign_sources(const struct islands *islands, struct change_photon *photons, size_t count)
{
    double total = 0, flux = 0;
    for (size_t i = 0; i < islands->count; i++)
        total += changed_flux(&islands->items[i]);
    for (size_t i = 0, photon = 0; i < islands->count; i++)
        for (flux += changed_flux(&islands->items[i]);
             photon < count && ((double)photon + 0.5) * total < flux * (double)count; photon++)
            photons[photon].source = i;
    return total / (double)count;
}

uint64_t mark_bounced_changes(const struct light_comparison *comparison, const struct islands *islands)
{
    size_t count = (size_t)clamped((float)comparison->layout->texel_count, FEWEST_PHOTONS, MOST_PHOTONS);
    struct photon_shooting shooting = {comparison, islands, .photons = allocate(count, sizeof *shooting.photons)};
    double lumens = assign_sources(islands, shooting.photons, count);
    uint64_t rays = 0;
    if (lumens > 0 && comparison->occluders->scene->settings.bounces) {
        parallel_for(count, 256, shoot, &shooting);
        for (const struct change_photon *photon = shooting.photons; photon < shooting.photons + count; photon++) {
            for (int bounce = 0; bounce < BOUNCES && photon->landings[bounce] != NONE; bounce++)
                islands->items[photon->landings[bounce]].received += lumens * pow(albedo, bounce + 1);
            rays += photon->rays;
        }
    }
    for (const struct island *island = islands->items; island < islands->items + islands->count; island++) {
        double flux = (double)island->tally.lux * island->texel_area;
        if (island->received * island->size > 2 * island->tally.tolerance * flux)
            tile_mask_add(&islands->stale[island->tile], &island->texels);
    }
    free(shooting.photons);
    return rays;
}
