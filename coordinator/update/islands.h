/* The evidence of an edit's effect, island by island. Shared by the files that find stale texels. */
#pragma once

#include "coordinator/update/staleness.h"
#include "coordinator/update/tile_masks.h"
#include "coordinator/visibility/texel_finder.h"
#include "kernels/texel.h"

/* Sums over some texels. */
struct change_tally {
    float change, tolerance; /* relative */
    float lit, found;        /* how many have light; the shares of it that the paths found */
    float lux, changed_lux;  /* absolute */
    float count, changed;    /* how many were compared, and how many of those differ */
    float open;              /* how many of them are not buried */
};

static inline struct change_tally tallies_joined(struct change_tally a, struct change_tally b)
{
    return (struct change_tally){
        a.change + b.change, a.tolerance + b.tolerance,     a.lit + b.lit,     a.found + b.found,
        a.lux + b.lux,       a.changed_lux + b.changed_lux, a.count + b.count, a.changed + b.changed,
        a.open + b.open};
}

/* Paths that find so little of the light say nothing about it. It comes through a small opening, or from a hot spot. */
static inline bool tally_is_unknown(struct change_tally tally)
{
    return tally.found < 0.25f * tally.lit;
}

/* A connected set of a tile's texels. */
struct island {
    struct tile_mask texels;
    struct change_tally tally;
    uint32_t tile, size;
    struct surface_point point; /* on its most changed texel */
    vec3 position;
    float texel_area;
    bool is_dim; /* whether it is black, or has light that the paths do not find */
};

/* It owns its arrays. */
struct islands {
    struct island *items; /* by tile */
    size_t count;
    size_t *tile_starts;
    struct tile_mask *stale; /* for each tile */
    struct texel_finder finder;
};

/* Follows a walk to the next island that it lands on, and returns that one's number, or NONE if it meets none. Adds the
 * rays that this took to `*rays`. */
uint32_t islands_follow(const struct islands *islands, struct random_walk *walk, uint32_t *rays);

/* Marks the small islands by the changes round them in the scene, and finds which islands are dim. */
void mark_small_islands(const struct light_comparison *comparison, const struct islands *islands);

/* Returns the lumens of changed light that photons bring to each island, for the caller to free. Call it after
 * mark_small_islands. Adds the rays that it traced to `*rays`. */
float *shoot_change_photons(const struct light_comparison *comparison, const struct islands *islands, uint64_t *rays);

/* Marks the islands that those lumens, or the changes that the trial paths found, reach directly or by bounces. Returns
 * how many rays that took. */
uint64_t mark_spread_changes(const struct light_comparison *comparison, const struct islands *islands,
                             const float *lumens);
