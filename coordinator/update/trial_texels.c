#include "coordinator/update/trial_texels.h"

#include <string.h>

#include "common/memory.h"
#include "common/parallel.h"
#include "kernels/random.h"

struct choosing {
    const struct layout *layout;
    const struct texel_validity *validities;
    const uint32_t *samples;
    const struct tile_mask *zone;
    uint32_t seed;
    struct trial_texels *trial;
    uint32_t *tile_rows; /* how many of each tile's texels are traced, and then the first row of those */
};

/* Texels of one kind are in one cell of the light cache, which no wall crosses, or else are alike in being in none. */
static unsigned kind_of(const struct choosing *choosing, uint32_t texel)
{
    unsigned flags = choosing->validities[texel].flags & ~(unsigned)VALIDITY_CANDIDATE;
    return 2 * flags + (choosing->samples[texel] > 0);
}

/* The first of each kind, from a random corner on, is traced. For now `rows` gets the numbers of those texels. */
static void choose_in_quad(const struct choosing *choosing, const uint32_t texels[4], uint32_t start)
{
    for (uint32_t i = 0; i < 4; i++) {
        uint32_t texel = texels[(start + i) % 4], chosen = texel;
        for (uint32_t k = i; texel != NONE && k-- > 0;) {
            uint32_t other = texels[(start + k) % 4];
            chosen = other != NONE && kind_of(choosing, other) == kind_of(choosing, texel) ? other : chosen;
        }
        if (texel != NONE)
            choosing->trial->rows[texel] = chosen;
    }
}

static void choose_in_tile(const struct choosing *choosing, size_t index)
{
    enum { ACROSS = TILE_SIDE / 2 };
    const struct tile *tile = &choosing->layout->tiles[index];
    uint32_t quads[ACROSS * ACROSS][4];
    memset(quads, 0xff, sizeof quads);
    FOR_EACH_TEXEL (at, tile) {
        int x = (int)(at.x - tile->x), y = (int)(at.y - tile->y);
        choosing->trial->rows[at.texel] = at.texel;
        if (choosing->zone && !tile_mask_has(&choosing->zone[index], x, y))
            quads[y / 2 * ACROSS + x / 2][y % 2 * 2 + x % 2] = at.texel;
    }
    for (uint32_t quad = 0; quad < ACROSS * ACROSS; quad++)
        choose_in_quad(choosing, quads[quad], hash_pair(choosing->seed + index, quad) % 4);
    choosing->tile_rows[index] = 0;
    for (uint32_t texel = tile->first_texel; texel < tile->first_texel + tile->texel_count; texel++)
        choosing->tile_rows[index] += choosing->trial->is_traced[texel] = choosing->trial->rows[texel] == texel;
}

static void choose_in_tiles(void *context, size_t first, size_t end)
{
    for (size_t i = first; i < end; i++)
        choose_in_tile(context, i);
}

static void choose(const struct choosing *choosing)
{
    parallel_for(choosing->layout->tile_count, 64, choose_in_tiles, (void *)choosing);
    choosing->trial->count = 0;
    for (size_t i = 0; i < choosing->layout->tile_count; i++) {
        uint32_t count = choosing->tile_rows[i];
        choosing->tile_rows[i] = choosing->trial->count;
        choosing->trial->count += count;
    }
}

static void number_rows(void *context, size_t first, size_t end)
{
    const struct choosing *choosing = context;
    const struct trial_texels *trial = choosing->trial;
    for (const struct tile *tile = choosing->layout->tiles + first; first < end; first++, tile++) {
        uint32_t row = choosing->tile_rows[first], last = tile->first_texel + tile->texel_count;
        for (uint32_t texel = tile->first_texel; texel < last; texel++)
            if (trial->is_traced[texel])
                trial->texels[trial->rows[texel] = row++] = texel;
        for (uint32_t texel = tile->first_texel; texel < last; texel++)
            if (!trial->is_traced[texel])
                trial->rows[texel] = trial->rows[trial->rows[texel]];
    }
}

struct trial_texels trial_texels_choose(const struct layout *layout, const struct texel_validity *validities,
                                        const uint32_t *samples, const struct tile_mask *zone, uint32_t seed)
{
    struct trial_texels trial = {.is_traced = allocate(layout->texel_count, sizeof *trial.is_traced),
                                 .rows = allocate(layout->texel_count, sizeof *trial.rows)};
    struct choosing choosing = {
        layout, validities, samples, zone, seed, &trial, allocate(layout->tile_count, sizeof(uint32_t))};
    choose(&choosing);
    if (zone && trial.count > layout->texel_count / 2) {
        choosing.zone = NULL;
        choose(&choosing);
    }
    trial.texels = allocate(trial.count, sizeof *trial.texels);
    parallel_for(layout->tile_count, 64, number_rows, &choosing);
    free(choosing.tile_rows);
    return trial;
}

void trial_texels_free(struct trial_texels *trial)
{
    free(trial->is_traced);
    free(trial->rows);
    free(trial->texels);
    *trial = (struct trial_texels){0};
}
