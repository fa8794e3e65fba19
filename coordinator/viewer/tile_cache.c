#include "coordinator/viewer/tile_cache.h"

#include <assert.h>
#include <float.h>
#include <string.h>

#include "common/finish/sparse_lightmaps.h"

enum { MOST_TILES_SENT = 512 }; /* a megabyte, which a link that drops has to carry again */

/* Colours have 12 bits each and share a float's exponent. */
struct packed_texel {
    uint32_t light; /* from the low end: red, green, the exponent */
    uint32_t rest;  /* blue; 8 bits each of samples and error, as 8 log2; 2 bits of state; LIT; a bit for the page */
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

static vec3 mean_light(const struct sums *sums, uint32_t texel)
{
    return xyz(plus4(sums_mean(sums, texel, TERM_DIRECT), sums_mean(sums, texel, TERM_BOUNCED)));
}

void tile_cache_add_preview(struct tile_cache *cache, const struct layout *texels, const struct sums *sums)
{
    for (const struct tile *tile = texels->tiles; tile < texels->tiles + texels->tile_count; tile++) {
        struct packed_tile sent = {.page = tile->page, .x = tile->x, .y = tile->y};
        FOR_EACH_TEXEL (at, tile)
            sent.texels[(at.y - tile->y) * TILE_SIDE + at.x - tile->x] =
                pack(mean_light(sums, at.texel), sums->samples[at.texel], sums_error(sums, at.texel), TEXEL_BAKED);
        store_tile(cache, &sent, texels->pages[tile->page].width);
    }
}

/* A texel's light, added up over the groups. */
struct mixed_texel {
    vec3 lux;
    float error; /* in lux */
    uint32_t samples, state;
};

static void add_group(const struct viewer_scene *scene, size_t group, const struct tile *place,
                      struct mixed_texel *texels)
{
    const struct bake_part *part = &scene->parts->items[group];
    const struct tile *tile = layout_tile_at(part->layout, place->page, place->x, place->y);
    const struct sums *sums = &scene->progress[group].texels;
    if (!tile)
        return;
    FOR_EACH_TEXEL (at, tile) {
        struct mixed_texel *texel = &texels[(at.y - tile->y) * TILE_SIDE + at.x - tile->x];
        vec3 lux = product(mean_light(sums, at.texel), scene->baked.factors[group]);
        *texel = (struct mixed_texel){
            plus(texel->lux, lux), hypotf(texel->error, sums_error(sums, at.texel) * brightness(lux)),
            texel->samples + sums->samples[at.texel], texel_state_of(part->survey->validities[at.texel])};
    }
}

void tile_cache_update_tile(struct tile_cache *cache, const struct viewer_scene *scene, const struct tile *tile)
{
    struct mixed_texel texels[TILE_AREA] = {0};
    struct packed_tile sent = {.page = tile->page, .x = tile->x, .y = tile->y};
    for (size_t group = 0; group < scene->baked.job->group_count; group++)
        add_group(scene, group, tile, texels);
    for (size_t i = 0; i < TILE_AREA; i++)
        if (texels[i].samples)
            sent.texels[i] = pack(texels[i].lux, texels[i].samples,
                                  texels[i].error / greater(brightness(texels[i].lux), FLT_MIN), texels[i].state);
    store_tile(cache, &sent, scene->baked.layout->pages[tile->page].width);
}

/* Fills in the mix of the groups, and returns whether any of them has light in the block. */
static bool mix_block(const struct baked_scene *baked, struct light_block block, vec3 lux[TILE_AREA])
{
    bool is_lit = false;
    for (size_t group = 0; group < baked->lightmaps->group_count; group++) {
        const vec3 *own = sparse_lightmaps_irradiance(&baked->lightmaps->groups[group], block);
        for (size_t i = 0; own && i < TILE_AREA; i++)
            lux[i] = plus(lux[i], product(own[i], baked->factors[group]));
        is_lit |= own != NULL;
    }
    return is_lit;
}

/* Between the charts, only dilated texels have light. A mix may turn that off, so all of its blocks are sent. */
static void pack_block(struct tile_cache *cache, const struct baked_scene *baked, struct light_block block)
{
    const struct lightmap *map = &baked->lightmaps->pages[block.page];
    struct packed_tile sent = {.page = block.page, .x = block.x, .y = block.y};
    vec3 mixed[TILE_AREA] = {0};
    bool is_mixed = mix_block(baked, block, mixed);
    for (uint32_t y = block.y; y < block.y + TILE_SIDE && y < map->height; y++)
        for (uint32_t x = block.x; x < block.x + TILE_SIDE && x < map->width; x++) {
            size_t at = (size_t)y * map->width + x, place = (y - block.y) * TILE_SIDE + x - block.x;
            vec3 lux = is_mixed ? mixed[place] : map->irradiance[at];
            if (is_mixed || map->states[at] || largest(lux) > 0)
                sent.texels[place] = pack(lux, map->samples[at], map->error[at], map->states[at]);
        }
    store_tile(cache, &sent, map->width);
}

void tile_cache_update_lightmaps(struct tile_cache *cache, const struct baked_scene *baked, uint32_t group)
{
    const struct lightmaps *lightmaps = baked->lightmaps;
    for (size_t i = 0; group < lightmaps->group_count && i < lightmaps->groups[group].block_count; i++)
        pack_block(cache, baked, lightmaps->groups[group].blocks[i]);
    for (uint32_t page = 0; group == NONE && page < lightmaps->page_count; page++)
        for (uint32_t y = 0; y < lightmaps->pages[page].height; y += TILE_SIDE)
            for (uint32_t x = 0; x < lightmaps->pages[page].width; x += TILE_SIDE)
                pack_block(cache, baked, (struct light_block){page, x, y});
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
