/* Trial paths miss light that comes from a small, bright source. So the changes that are known are bounced on along
 * random links between the islands, as in radiosity, and compared with the light that each island has. */
#include "common/memory.h"
#include "common/parallel.h"
#include "common/scene.h"
#include "coordinator/update/islands.h"
#include "kernels/random.h"

enum { LINKS = 8 /* from each island */, BOUNCES = 8 };

static const float albedo = 0.6f; /* A rough figure will do, beside the noise of the changes themselves. */

/* The changes are absolute values, and their first bounce is both shot and gathered, so they are overstated. */
static const float overstatement = 3;

struct island_links {
    uint32_t islands[LINKS], rays;
};

struct link_tracing {
    const struct occluders *occluders;
    const struct islands *islands;
    struct island_links *links;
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

static void trace_links(void *context, size_t first, size_t end)
{
    const struct link_tracing *tracing = context;
    for (const struct island *island = tracing->islands->items + first; first < end; first++, island++)
        for (uint32_t i = 0; i < LINKS; i++) {
            struct random_walk walk =
                walk_from_surface(tracing->occluders->scene, tracing->occluders->tracer, island->point.triangle,
                                  island->point.barycentrics, false, hash_pair(hash(first), i));
            tracing->links[first].islands[i] =
                island->tally.open ? islands_follow(tracing->islands, &walk, &tracing->links[first].rays) : NONE;
        }
}

/* A link stands for an eighth of an island's view, but a dark island may have found a bright one by chance. It cannot
 * get more light that way than it has, and gets the same share of a change in that light. Only a change that is as
 * large as the source's light passes in full, since that light then says nothing of the link. */
static float change_from(const struct islands *islands, const float *changes, const struct island *island,
                         uint32_t source)
{
    if (source == NONE || !changes[source])
        return 0;
    const struct change_tally *from = &islands->items[source].tally;
    if (changes[source] * from->count >= from->lux || !island->tally.count)
        return changes[source];
    float brought = albedo * from->lux / from->count / LINKS, own = island->tally.lux / island->tally.count;
    return changes[source] * lesser(own / brought, 1);
}

/* Returns the change on each island in lux. Each round uses the values that it has already changed, and so covers a
 * bounce or more. */
static float *bounce_changes(const struct islands *islands, const struct island_links *links, const float *lumens)
{
    float *changes = allocate(islands->count, sizeof *changes);
    for (int round = 0; round <= BOUNCES; round++)
        for (size_t i = 0; i < islands->count; i++) {
            const struct island *island = &islands->items[i];
            float shot = lumens[i] / island->texel_area, gathered = 0;
            for (int link = 0; link < LINKS; link++)
                gathered += change_from(islands, changes, island, links[i].islands[link]);
            changes[i] = ((isfinite(shot) ? shot : 0) + island->tally.changed_lux) / (float)island->size
                         + albedo * gathered / LINKS;
        }
    return changes;
}

static bool has_changed(const struct island *island, float change)
{
    return change * square(island->tally.count) > overstatement * island->tally.lux * island->tally.tolerance;
}

/* Daylight may come through an opening that no photon finds. */
uint64_t mark_spread_changes(const struct light_comparison *comparison, const struct islands *islands,
                             const float *lumens)
{
    struct island_links *links = allocate(islands->count, sizeof *links);
    parallel_for(islands->count, 256, trace_links, &(struct link_tracing){comparison->occluders, islands, links});
    float *changes = bounce_changes(islands, links, lumens);
    bool has_other_daylight = scene_daylight(comparison->own_light[0]) + scene_daylight(comparison->own_light[1]) > 0;
    uint64_t rays = 0;
    for (size_t i = 0; i < islands->count; i++) {
        const struct island *island = &islands->items[i];
        if (has_changed(island, changes[i]) || (has_other_daylight && island->is_dim && island->tally.lit))
            tile_mask_add(&islands->stale[island->tile], &island->texels);
        rays += links[i].rays;
    }
    free(changes);
    free(links);
    return rays;
}
