/* Writes and reads the light cache. A resumed bake must end its paths in the same light as before, so the phases are
 * stored and not built again. */
#include "common/light_cache.h"
#include "coordinator/archive/parts.h"

static const struct h5_row entry_row = {.element = ELEMENT_U32};
static const struct h5_field cache_fields[] = {FIELD(struct cache_progress, "frozen", frozen, ELEMENT_U32), {0}};

void light_cache_write(struct h5_file *h5, const struct cache_progress *cache)
{
    h5_enter_group(h5, "/cache");
    h5_write_record(h5, cache_fields, cache);
    for (int phase = 0; phase < CACHE_PHASES && cache->entries[phase]; phase++)
        h5_write(h5, (char[]){(char)('0' + phase), 0}, entry_row, cache->phase_size, cache->entries[phase]);
}

void light_cache_read(struct h5_file *h5, const struct layout *layout, struct cache_progress *cache)
{
    uint32_t *page_starts = cache_page_starts(layout);
    *cache = (struct cache_progress){.phase_size = page_starts[layout->page_count]};
    free(page_starts);
    h5_enter_group(h5, "/cache");
    h5_read_record(h5, cache_fields, cache);
    if (cache->frozen > CACHE_PHASES)
        h5_fail_damaged(h5, "frozen", "is out of range");
    for (uint32_t phase = 0; phase < CACHE_PHASES && (!phase || cache->entries[phase - 1]); phase++) {
        const char name[] = {(char)('0' + phase), 0};
        if (phase < cache->frozen || h5_has(h5, name))
            cache->entries[phase] = h5_read(h5, name, entry_row, cache->phase_size);
    }
}
