/* The evidence of an edit's effect, island by island. Shared by the files that find stale texels. */
#pragma once

#include "coordinator/update/staleness.h"
#include "coordinator/update/tile_masks.h"
#include "kernels/texel.h"

/* Sums over some texels. */
struct change_tally {
    float change, tolerance; /* relative */
    float lit, found;        /* how many have light; the shares of it that the paths found */
    float lux, changed_lux;  /* absolute */
    float count, changed;    /* how many were compared, and how many of those differ */
};

static inline struct change_tally tallies_joined(struct change_tally a, struct change_tally b)
{
    return (struct change_tally){
        a.change + b.change, a.tolerance + b.tolerance,     a.lit + b.lit,     a.found + b.found,
        a.lux + b.lux,       a.changed_lux + b.changed_lux, a.count + b.count, a.changed + b.changed};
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
};

/* It owns its arrays. */
struct islands {
    struct island *items; /* by tile */
    size_t count;
    size_t *tile_starts;
    struct tile_mask *stale; /* for each tile */
};

/* Marks the islands whose light the changed ones bounce light onto. Returns how many rays that took. */
uint64_t mark_bounced_changes(const struct light_comparison *comparison, const struct islands *islands);

/* Marks the islands that have too few paths of their own, by what lies round them in the scene. */
void mark_by_surroundings(const struct light_comparison *comparison, const struct islands *islands);
