#include "coordinator/schedule/progress.h"

#include "common/memory.h"

struct progress progress_create(uint32_t texel_count, const struct scene *scene)
{
    struct progress progress = {.bright_path = -1};
    sums_create(&progress.texels, texel_count, texel_term_count(scene->settings.layers));
    sums_create_for_probes(&progress.probes, scene->probe_count);
    return progress;
}

void progress_free(struct progress *progress)
{
    sums_free(&progress->texels);
    sums_free(&progress->probes);
    cache_progress_free(&progress->cache);
    free(progress->drift);
    free(progress->workers);
    *progress = (struct progress){0};
}

void cache_progress_free(struct cache_progress *cache)
{
    for (int phase = 0; phase < CACHE_PHASES; phase++)
        free(cache->entries[phase]);
    *cache = (struct cache_progress){.merged_cells = cache->merged_cells};
}

struct cache_progress cache_progress_copy(const struct cache_progress *cache)
{
    struct cache_progress copy = *cache;
    for (int phase = 0; phase < CACHE_PHASES && cache->entries[phase]; phase++)
        copy.entries[phase] = duplicate(cache->entries[phase], cache->phase_size, sizeof(uint32_t));
    return copy;
}
