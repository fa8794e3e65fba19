/* What the coordinator and the workers share of the light cache (kernels/light_cache_tables.h). */
#pragma once

#include "common/layout.h"
#include "kernels/light_cache_tables.h"

/* One phase's entries, as a message carries them. */
struct cache_update {
    uint32_t phase;
    uint32_t entry_count;
    uint32_t *entries;
};

static inline uint32_t quads_along(uint32_t pixels)
{
    return (pixels + 1) / 2;
}

/* Returns the index of each page's first entry, and last the entries of a whole phase. The caller frees it. */
uint32_t *cache_page_starts(const struct layout *layout);

/* Returns an entry that covers no pixel yet. `random` decides the rounding, which keeps the mean. */
uint32_t cache_entry_of(vec3 irradiance, uint32_t random);

/* Makes a worker's cache, which has no phase yet. */
struct light_cache light_cache_create(const struct scene *scene, const struct layout *layout);

/* Copies the next phase into it. */
void light_cache_add_phase(struct light_cache *cache, struct cache_update update);
void light_cache_free(struct light_cache *cache);
