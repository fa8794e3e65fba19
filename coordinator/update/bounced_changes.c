/* A small, bright surface can light a whole room, and few of the room's trial paths hit it. So the changes that were
 * found are also sent on as photons, which show the rest of the room that its light has changed. */
#include "common/memory.h"
#include "common/parallel.h"
#include "coordinator/update/islands.h"
#include "coordinator/visibility/texel_finder.h"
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
    struct texel_finder finder;
    struct change_photon *photons;
};

static uint32_t island_of(const struct islands *islands, struct found_texel found)
{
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
        struct found_texel found = {0};
        for (int bounce = 0; bounce < BOUNCES; bounce++) {
            found = found.texel < WALK_ESCAPED ? texel_finder_follow(&shooting->finder, &walk) : found;
            photon->landings[bounce] = found.texel < WALK_ESCAPED ? island_of(shooting->islands, found) : NONE;
        }
        photon->rays = walk.steps + (found.texel == WALK_ESCAPED);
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
    double lumens = assign_sources(islands, shooting.photons, count),
           *received = allocate(islands->count, sizeof *received);
    uint64_t rays = 0;
    if (lumens > 0 && comparison->occluders->scene->settings.bounces) {
        shooting.finder = texel_finder_create(comparison->occluders->scene, comparison->layout);
        parallel_for(count, 256, shoot, &shooting);
        for (const struct change_photon *photon = shooting.photons; photon < shooting.photons + count; photon++) {
            for (int bounce = 0; bounce < BOUNCES && photon->landings[bounce] != NONE; bounce++)
                received[photon->landings[bounce]] += lumens * pow(albedo, bounce + 1);
            rays += photon->rays;
        }
        texel_finder_free(&shooting.finder);
    }
    for (const struct island *island = islands->items; island < islands->items + islands->count; island++) {
        double flux = (double)island->tally.lux * island->texel_area;
        if (received[island - islands->items] * island->size > 2 * island->tally.tolerance * flux)
            tile_mask_add(&islands->stale[island->tile], &island->texels);
    }
    free(received);
    free(shooting.photons);
    return rays;
}
