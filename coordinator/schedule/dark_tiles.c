#include "coordinator/schedule/dark_tiles.h"

#include <assert.h>
#include <string.h>

#include "common/light_cache.h"
#include "common/memory.h"
#include "common/parallel.h"

enum { TILE_QUADS = TILE_SIDE / 2, FEWEST_CELLS = TILE_QUADS * TILE_QUADS / 2 };
enum { MANTISSA_BITS = (1 << 3 * ENTRY_FIELD_BITS) - 1 };

struct dark_search {
    const struct layout *layout;
    const struct cache_progress *cache;
    uint32_t *page_starts;
    bool *dark;
};

static bool is_dark(const struct dark_search *search, const struct tile *tile)
{
    struct page page = search->layout->pages[tile->page];
    uint32_t columns = quads_along(page.width), rows = quads_along(page.height), cells = 0, light = 0;
    for (uint32_t y = tile->y / 2; y < tile->y / 2 + TILE_QUADS && y < rows; y++)
        for (uint32_t x = tile->x / 2; x < tile->x / 2 + TILE_QUADS && x < columns; x++) {
            uint32_t entry = search->page_starts[tile->page] + y * columns + x;
            cells += search->cache->entries[DARKNESS_PHASE][entry] >> ENTRY_PIXELS_SHIFT != 0;
            for (int phase = 0; phase <= DARKNESS_PHASE; phase++)
                light |= search->cache->entries[phase][entry] & MANTISSA_BITS;
        }
    return cells >= FEWEST_CELLS && !light;
}

static void mark_tiles(void *context, size_t first, size_t end)
{
    const struct dark_search *search = context;
    for (const struct tile *tile = search->layout->tiles + first; tile < search->layout->tiles + end; tile++)
        memset(search->dark + tile->first_texel, is_dark(search, tile), tile->texel_count);
}

bool *find_dark_tiles(const struct layout *layout, const struct cache_progress *cache)
{
    assert(cache->frozen > DARKNESS_PHASE);
    struct dark_search search = {layout, cache, cache_page_starts(layout), allocate(layout->texel_count, sizeof(bool))};
    parallel_for(layout->tile_count, 1024, mark_tiles, &search);
    free(search.page_starts);
    return search.dark;
}
