/* A path that meets nothing that changed brings the same light twice, so the differences are zero far from an edit.
 * Near it they are sparse, and are averaged over squares of several sizes. Their absolute values are used, which
 * overstates the change. What is tolerated is kept as a texel's drift and counted again at the next edit, so it cannot
 * build up. */
#include "coordinator/update/staleness.h"

#include <stdatomic.h>

#include "common/memory.h"
#include "common/parallel.h"
#include "common/stopping.h"

enum { SQUARES = TILE_SIDE / CELL_SQUARE /* along a tile */ };

/* A tile may change by this share of its texels' standard error, within these limits. The filter leaves more than that.
 * A square of half the side may change twice as much, since its paths are a quarter as many. */
static const float tolerated_error_share = 0.2f, least_tolerance = 0.0005f, most_tolerance = 0.005f;

static const float sharp_tolerance = 0.02f; /* for one texel's direct light and shadowmask */

/* Paths that find less than this share of a tile's light say too little about it. */
static const float least_found_share = 0.25f;

struct staleness_search {
    const struct light_comparison *comparison;
    const bool *is_resurveyed;
    float *drift;
    uint16_t *stale_squares; /* for each tile, a bit for each square, row by row */
    atomic_bool lights_black_texels;
};

/* Sums over some texels. */
struct change_tally {
    float change, tolerance;
};

static float largest_difference(vec4 a, vec4 b)
{
    return greater(largest(minus(xyz(a), xyz(b))), largest(minus(xyz(b), xyz(a))));
}

static float light_of_row(const vec4 *row)
{
    return largest(xyz(plus4(row[TERM_DIRECT], row[TERM_BOUNCED])));
}

static float baked_light(const struct light_comparison *comparison, uint32_t texel)
{
    const struct sums *sums = &comparison->progress->texels;
    uint32_t index = comparison->texels[texel];
    return light_of_row((vec4[]){sums_mean(sums, index, TERM_DIRECT), sums_mean(sums, index, TERM_BOUNCED)});
}

static bool is_black(const struct light_comparison *comparison, uint32_t texel)
{
    return !(baked_light(comparison, texel) > 0)
           && !(comparison->validities[comparison->texels[texel]].flags & VALIDITY_BURIED);
}

static float share_of(float difference, float light)
{
    return difference > 0 ? difference / greater(light, 0x1p-10f * difference) : 0;
}

/* Returns a texel's relative change, and gives that of the terms which can have hard edges. */
static float relative_change(const struct light_comparison *comparison, uint32_t texel, float light, float *sharp)
{
    uint32_t layers = comparison->layers, terms = texel_term_count(layers);
    const vec4 *before = comparison->before + (size_t)texel * terms, *after = comparison->after + (size_t)texel * terms;
    float lux = largest_difference(plus4(before[TERM_DIRECT], before[TERM_BOUNCED]),
                                   plus4(after[TERM_DIRECT], after[TERM_BOUNCED]));
    uint32_t term = BASIC_TERMS;
    for (; term < layer_first_term(layers, LAYER_SHADOWMASK); term++)
        lux = greater(lux, largest_difference(before[term], after[term]));
    *sharp = share_of(largest_difference(before[TERM_DIRECT], after[TERM_DIRECT]), light);
    if (layers & LAYER_SHADOWMASK)
        *sharp += largest_difference(before[term], after[term]) + fabsf(before[term].w - after[term].w);
    float occlusion = layers & LAYER_OCCLUSION ? fabsf(before[terms - 1].x - after[terms - 1].x) : 0;
    return greater(share_of(lux, light) + occlusion, *sharp);
}

static uint32_t square_of(const struct tile *tile, struct tile_cursor at)
{
    return (at.y - tile->y) / CELL_SQUARE * SQUARES + (at.x - tile->x) / CELL_SQUARE;
}

/* Returns the squares that lie in an aligned block of `side` squares whose change is over its tolerance. */
static unsigned changed_blocks(const struct change_tally squares[SQUARES * SQUARES], int side)
{
    unsigned changed = 0;
    for (int top = 0; top < SQUARES; top += side)
        for (int left = 0; left < SQUARES; left += side) {
            struct change_tally sum = {0};
            unsigned block = 0;
            for (int i = 0; i < side * side; i++) {
                int square = (top + i / side) * SQUARES + left + i % side;
                sum.change += squares[square].change, sum.tolerance += squares[square].tolerance;
                block |= 1u << square;
            }
            changed |= sum.change * (float)side > sum.tolerance * SQUARES ? block : 0;
        }
    return changed;
}

static unsigned judge_tile(struct staleness_search *search, const struct tile *tile)
{
    const struct light_comparison *comparison = search->comparison;
    const struct progress *progress = comparison->progress;
    struct change_tally squares[SQUARES * SQUARES] = {0};
    float found = 0, lit = 0;
    unsigned stale = 0;
    FOR_EACH_TEXEL (at, tile) {
        uint32_t earlier = comparison->texels[at.texel];
        stale |= search->is_resurveyed[at.texel] ? 1u << square_of(tile, at) : 0;
        if (!progress->texels.samples[earlier])
            continue;
        float light = baked_light(comparison, at.texel), sharp,
              change = relative_change(comparison, at.texel, light, &sharp);
        search->drift[at.texel] = change + (progress->drift ? progress->drift[earlier] : 0);
        squares[square_of(tile, at)].change += search->drift[at.texel];
        squares[square_of(tile, at)].tolerance +=
            clamped(tolerated_error_share * sums_error(&progress->texels, earlier), least_tolerance, most_tolerance);
        stale |= sharp > sharp_tolerance ? 1u << square_of(tile, at) : 0;
        lit += light > 0;
        found +=
            light > 0 ? light_of_row(comparison->before + (size_t)at.texel * progress->texels.term_count) / light : 0;
        if (change > 1 && !(light > 0) && !search->is_resurveyed[at.texel] && is_black(comparison, at.texel))
            search->lights_black_texels = true;
    }
    for (int side = 1; side <= SQUARES; side *= 2)
        stale |= changed_blocks(squares, side);
    return found < least_found_share * lit ? UINT16_MAX : stale;
}

static void judge_tiles(void *context, size_t first, size_t end)
{
    struct staleness_search *search = context;
    for (size_t tile = first; tile < end; tile++)
        search->stale_squares[tile] = judge_tile(search, &search->comparison->layout->tiles[tile]);
}

/* Returns the squares of a tile that are stale, or touch one that is. Shadows' edges reach further than the few paths
 * show. */
static unsigned dilated_squares(const struct staleness_search *search, const struct tile *tile)
{
    const struct layout *layout = search->comparison->layout;
    unsigned dilated = 0;
    for (int i = 0; i < 9; i++) {
        int across = i % 3 - 1, down = i / 3 - 1, x = (int)tile->x + across * TILE_SIDE,
            y = (int)tile->y + down * TILE_SIDE;
        const struct tile *other = x < 0 || y < 0 ? NULL : layout_tile_at(layout, tile->page, x, y);
        for (unsigned left = other ? search->stale_squares[other - layout->tiles] : 0; left; left &= left - 1)
            for (int near = 0; near < 9; near++) {
                int column = __builtin_ctz(left) % SQUARES + across * SQUARES + near % 3 - 1;
                int row = __builtin_ctz(left) / SQUARES + down * SQUARES + near / 3 - 1;
                if (column >= 0 && column < SQUARES && row >= 0 && row < SQUARES)
                    dilated |= 1u << (row * SQUARES + column);
            }
    }
    return dilated;
}

/* Light that has found its way into a black place may do so by paths too rare for the comparison to meet everywhere. */
static void mark_tiles(void *context, size_t first, size_t end)
{
    const struct staleness_search *search = context;
    bool doubts_black = search->lights_black_texels;
    for (const struct tile *tile = search->comparison->layout->tiles + first; first < end; first++, tile++) {
        unsigned stale = dilated_squares(search, tile);
        FOR_EACH_TEXEL (at, tile)
            if (stale >> square_of(tile, at) & 1 || (doubts_black && is_black(search->comparison, at.texel)))
                search->drift[at.texel] = INFINITY;
    }
}

float *find_stale_texels(const struct light_comparison *comparison, const bool *is_resurveyed)
{
    const struct layout *layout = comparison->layout;
    struct staleness_search search = {comparison, is_resurveyed, allocate(layout->texel_count, sizeof(float)),
                                      allocate(layout->tile_count, sizeof(uint16_t)), false};
    parallel_for(layout->tile_count, 64, judge_tiles, &search);
    parallel_for(layout->tile_count, 64, mark_tiles, &search);
    free(search.stale_squares);
    return search.drift;
}

static float bright_level(const struct light_comparison *comparison, const vec4 *rows)
{
    enum { MOST_ROWS = 1 << 16 };
    size_t step = comparison->layout->texel_count / MOST_ROWS + 1;
    return stopping_bright_path(rows, comparison->layout->texel_count / step,
                                step * texel_term_count(comparison->layers), 0);
}

bool light_has_brightened(const struct light_comparison *comparison)
{
    return bright_level(comparison, comparison->after) > 1.25f * bright_level(comparison, comparison->before);
}
