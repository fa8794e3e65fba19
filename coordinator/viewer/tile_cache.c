#include "coordinator/viewer/tile_cache.h"

#include <assert.h>
#include <string.h>

enum { MOST_TILES_SENT = 2048 };

/* Colours have 12 bits each and share a float's exponent. */
struct packed_texel {
    uint32_t light; /* from the low end: red, green, the exponent */
    uint32_t rest;  /* blue; 8 bits each of samples and error, as 8 log2; 2 bits of state; LIT */
};

enum { COLOUR_BITS = 12, SAMPLES_SHIFT = 12, ERROR_SHIFT = 20, STATE_SHIFT = 28, LIT = 1 << 30 };

struct cached_tile {
    uint64_t version;
    struct packed_tile {
        uint32_t page, x, y;
        struct packed_texel texels[TILE_AREA];
    } sent;
};

static uint32_t tiles_along(uint32_t texels)
{
    return (texels + TILE_SIDE - 1) / TILE_SIDE;
}

void tile_cache_create(struct tile_cache *cache, const struct layout *layout)
{
    *cache = (struct tile_cache){.first_tiles = allocate(layout->page_count, sizeof(size_t))};
    for (size_t i = 0; i < layout->page_count; i++) {
        cache->first_tiles[i] = cache->tile_count;
        cache->tile_count += (size_t)tiles_along(layout->pages[i].width) * tiles_along(layout->pages[i].height);
    }
    cache->tiles = allocate(cache->tile_count, sizeof(struct cached_tile *));
}

void tile_cache_free(struct tile_cache *cache)
{
    for (size_t i = 0; i < cache->tile_count; i++)
        free(cache->tiles[i]);
    free(cache->tiles);
    free(cache->first_tiles);
    *cache = (struct tile_cache){0};
}

static uint32_t eighths(float ratio)
{
    return (uint32_t)clamped(8 * log2f(ratio) + 0.5f, 0, 254);
}

static struct packed_texel pack(vec3 lux, uint32_t samples, float error, uint32_t state)
{
    int exponent;
    frexpf(clamped(largest(lux), 1e-30f, 1e30f), &exponent);
    const float most = (1 << COLOUR_BITS) - 1;
    vec3 steps = plus(scaled(lux, ldexpf(1, COLOUR_BITS - exponent)), splat(0.5f));
    uint32_t red = clamped(steps.x, 0, most), green = clamped(steps.y, 0, most), blue = clamped(steps.z, 0, most);
    return (struct packed_texel){red | green << COLOUR_BITS | (uint32_t)(exponent + 127) << 2 * COLOUR_BITS,
                                 blue | (samples ? 1 + eighths(samples) : 0) << SAMPLES_SHIFT
                                     | eighths(1 / error) << ERROR_SHIFT | state << STATE_SHIFT | LIT};
}

/* A tile with no light at all is not kept. */
static void store_tile(struct tile_cache *cache, const struct packed_tile *sent, uint32_t page_width)
{
    uint32_t bits = 0;
    for (size_t i = 0; i < TILE_AREA; i++)
        bits |= sent->texels[i].rest;
    if (!(bits & LIT))
        return;
    size_t index = (size_t)(sent->y / TILE_SIDE) * tiles_along(page_width) + sent->x / TILE_SIDE;
    assert(cache->first_tiles[sent->page] + index < cache->tile_count);
    struct cached_tile **cached = &cache->tiles[cache->first_tiles[sent->page] + index];
    if (!*cached)
        *cached = allocate(1, sizeof **cached);
    **cached = (struct cached_tile){++cache->version, *sent};
}

void tile_cache_update_tile(struct tile_cache *cache, const struct viewer_scene *scene, size_t tile)
{
    assert(scene->sums && tile < scene->baked.layout->tile_count);
    const struct tile *taken = &scene->baked.layout->tiles[tile];
    const struct sums *sums = scene->sums;
    struct packed_tile sent = {.page = taken->page, .x = taken->x, .y = taken->y};
    for (uint32_t i = taken->first_texel; i < taken->first_texel + taken->texel_count; i++) {
        if (!sums->samples[i])
            continue;
        uint8_t flags = scene->validities[i].flags;
        vec3 lux = plus(xyz(sums_mean(sums, i, TERM_DIRECT)), xyz(sums_mean(sums, i, TERM_BOUNCED)));
        sent.texels[(scene->places[i].y - taken->y) * TILE_SIDE + scene->places[i].x - taken->x] =
            pack(lux, sums->samples[i], sums_error(sums, i),
                 flags & VALIDITY_BURIED ? TEXEL_BURIED
                 : flags & VALIDITY_CUT  ? TEXEL_CUT
                                         : TEXEL_BAKED);
    }
    store_tile(cache, &sent, scene->baked.layout->pages[taken->page].width);
}

/* Between the charts, only dilated texels have light. */
static void pack_lightmap_tile(struct tile_cache *cache, const struct lightmap *lightmap, struct packed_tile *sent)
{
    for (uint32_t y = sent->y; y < sent->y + TILE_SIDE && y < lightmap->height; y++)
        for (uint32_t x = sent->x; x < sent->x + TILE_SIDE && x < lightmap->width; x++) {
            size_t at = (size_t)y * lightmap->width + x;
            if (lightmap->samples[at] || largest(lightmap->irradiance[at]) > 0)
                sent->texels[(y - sent->y) * TILE_SIDE + x - sent->x] =
                    pack(lightmap->irradiance[at], lightmap->samples[at], lightmap->error[at], lightmap->states[at]);
        }
    store_tile(cache, sent, lightmap->width);
}

void tile_cache_update_lightmaps(struct tile_cache *cache, const struct lightmaps *lightmaps)
{
    for (uint32_t page = 0; page < lightmaps->page_count; page++)
        for (uint32_t y = 0; y < lightmaps->pages[page].height; y += TILE_SIDE)
            for (uint32_t x = 0; x < lightmaps->pages[page].width; x += TILE_SIDE)
                pack_lightmap_tile(cache, &lightmaps->pages[page], &(struct packed_tile){.page = page, .x = x, .y = y});
}

static int compare_versions(const void *a, const void *b)
{
    uint64_t first = (*(const struct cached_tile *const *)a)->version,
             second = (*(const struct cached_tile *const *)b)->version;
    return (first > second) - (first < second);
}

struct bytes tile_cache_changes(const struct tile_cache *cache, uint64_t since)
{
    const struct cached_tile **changed = allocate(cache->tile_count, sizeof(struct cached_tile *));
    size_t count = 0;
    for (size_t i = 0; i < cache->tile_count && since < cache->version; i++)
        if (cache->tiles[i] && cache->tiles[i]->version > since)
            changed[count++] = cache->tiles[i];
    qsort(changed, count, sizeof(struct cached_tile *), compare_versions);

    size_t sent = count < MOST_TILES_SENT ? count : MOST_TILES_SENT;
    const double header[] = {(double)(sent ? changed[sent - 1]->version : cache->version), (double)(count - sent)};
    struct bytes bytes = {.size = sizeof header + sent * sizeof(struct packed_tile)};
    bytes.data = reallocate(NULL, bytes.size, 1);
    unsigned char *end = mempcpy(bytes.data, header, sizeof header);
    for (size_t i = 0; i < sent; i++)
        end = mempcpy(end, &changed[i]->sent, sizeof(struct packed_tile));
    free(changed);
    return bytes;
}
