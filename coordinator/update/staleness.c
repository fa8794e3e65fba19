/* A path that meets nothing that changed brings the same light twice, so the differences are zero far from an edit.
 * Near it they are sparse, and are averaged over squares of several sizes on a chart, and for small charts over cells
 * of the scene. Their absolute values are used, which overstates the change. What is tolerated is kept as a texel's
 * drift and counted again at the next edit, so it cannot build up. */
#include "coordinator/update/staleness.h"

#include "common/memory.h"
#include "common/parallel.h"
#include "common/stopping.h"
#include "coordinator/update/islands.h"

enum { SQUARES = TILE_SIDE / CELL_SQUARE /* along a tile */ };
enum { DILATION = 4 }; /* texels; the edges of shadows reach further than a few paths show */

/* A tile may change by this share of its texels' standard error, within these limits. The filter leaves more than that.
 * A square of half the side may change twice as much, since its paths are a quarter as many. */
static const float tolerated_error_share = 0.2f, least_tolerance = 0.0005f, most_tolerance = 0.005f;

static const float sharp_tolerance = 0.02f; /* for one texel's direct light and shadowmask */

struct island_list {
    struct island *items; /* owned */
    size_t count;
};

struct staleness_search {
    const struct light_comparison *comparison;
    float *drift;
    struct tile_mask *stale;     /* for each tile */
    struct island_list *islands; /* likewise */
};

static float largest_difference(vec4 a, vec4 b)
{
    return greater(largest(minus(xyz(a), xyz(b))), largest(minus(xyz(b), xyz(a))));
}

static float light_of_row(const vec4 *row)
{
    return largest(xyz(plus4(row[TERM_DIRECT], row[TERM_BOUNCED])));
}

static vec4 total_of(const struct light_comparison *comparison, const vec4 *rows, uint32_t index)
{
    const vec4 *row = rows + (size_t)index * texel_term_count(comparison->layers);
    return plus4(row[TERM_DIRECT], row[TERM_BOUNCED]);
}

static float baked_light(const struct light_comparison *comparison, uint32_t texel)
{
    const struct sums *sums = &comparison->progress->texels;
    uint32_t index = comparison->texels[0][texel];
    return light_of_row((vec4[]){sums_mean(sums, index, TERM_DIRECT), sums_mean(sums, index, TERM_BOUNCED)});
}

static float share_of(float difference, float light)
{
    return difference > 0 ? difference / greater(light, 0x1p-10f * difference) : 0;
}

/* Returns a texel's relative change, and gives that of the terms which can have hard edges. */
static float relative_change(const struct light_comparison *comparison, uint32_t row, float light, float *sharp)
{
    uint32_t layers = comparison->layers, terms = texel_term_count(layers);
    const vec4 *before = comparison->before + (size_t)row * terms, *after = comparison->after + (size_t)row * terms;
    float lux =
        largest_difference(total_of(comparison, comparison->before, row), total_of(comparison, comparison->after, row));
    uint32_t term = BASIC_TERMS;
    for (; term < layer_first_term(layers, LAYER_SHADOWMASK); term++)
        lux = greater(lux, largest_difference(before[term], after[term]));
    *sharp = share_of(largest_difference(before[TERM_DIRECT], after[TERM_DIRECT]), light);
    if (layers & LAYER_SHADOWMASK)
        *sharp += largest_difference(before[term], after[term]) + fabsf(before[term].w - after[term].w);
    float occlusion = layers & LAYER_OCCLUSION ? fabsf(before[terms - 1].x - after[terms - 1].x) : 0;
    return greater(share_of(lux, light) + occlusion, *sharp);
}

/* What the paths of one traced texel found. */
struct finding {
    float change, sharp; /* relative, as from relative_change */
    float light, found_light, changed_lux;
};

static struct finding finding_of(const struct light_comparison *comparison, uint32_t row)
{
    struct finding finding = {.light = baked_light(comparison, comparison->trial->texels[row]),
                              .found_light =
                                  light_of_row(comparison->before + (size_t)row * texel_term_count(comparison->layers)),
                              .changed_lux = largest_difference(total_of(comparison, comparison->before, row),
                                                                total_of(comparison, comparison->after, row))};
    finding.change = relative_change(comparison, row, finding.light, &finding.sharp);
    return finding;
}

/* Candidates are drawn by their numbers, which an edit shifts. */
static bool validities_differ(struct texel_validity a, struct texel_validity b)
{
    return a.sites != b.sites || a.lift != b.lift || (a.flags ^ b.flags) & ~VALIDITY_CANDIDATE;
}

/* Sets the texel's drift, and returns whether it is stale whatever its neighbours are. The finding is that of the texel
 * which stands for it. */
static bool judge_texel(struct staleness_search *search, uint32_t texel, struct finding finding,
                        struct change_tally *tally)
{
    const struct light_comparison *comparison = search->comparison;
    const struct progress *progress = comparison->progress;
    uint32_t earlier = comparison->texels[0][texel];
    struct texel_validity validity = comparison->validities[0][earlier];
    bool is_resurveyed = validities_differ(validity, comparison->validities[1][comparison->texels[1][texel]]);
    *tally = (struct change_tally){0};
    if (!progress->texels.samples[earlier] || is_resurveyed)
        return is_resurveyed;
    float light = baked_light(comparison, texel), drift = progress->drift ? progress->drift[earlier] : 0;
    *tally = (struct change_tally){.change = search->drift[texel] = finding.change + drift,
                                   .tolerance = clamped(tolerated_error_share * sums_error(&progress->texels, earlier),
                                                        least_tolerance, most_tolerance),
                                   .lit = light > 0,
                                   .found = light > 0 && finding.light > 0 ? finding.found_light / finding.light : 0,
                                   .lux = light,
                                   .changed_lux = finding.changed_lux,
                                   .count = 1,
                                   .changed = drift > 0 || (finding.change > 0 && comparison->trial->is_traced[texel]),
                                   .open = !(validity.flags & VALIDITY_BURIED)};
    return finding.sharp > sharp_tolerance;
}

/* Marks the island's texels in each aligned block of `side` squares whose change is over its tolerance. */
static void judge_blocks(const struct change_tally squares[SQUARES][SQUARES], int side, const struct tile_mask *island,
                         struct tile_mask *stale)
{
    for (int top = 0; top < SQUARES; top += side)
        for (int left = 0; left < SQUARES; left += side) {
            struct change_tally sum = {0};
            for (int i = 0; i < side * side; i++)
                sum = tallies_joined(sum, squares[top + i / side][left + i % side]);
            unsigned columns = ((1u << side * CELL_SQUARE) - 1) << left * CELL_SQUARE;
            for (int y = top * CELL_SQUARE;
                 sum.change * (float)side > sum.tolerance * SQUARES && y < (top + side) * CELL_SQUARE; y++)
                stale->rows[y] |= island->rows[y] & columns;
        }
}

/* Returns the place in the tile of its most changed texel that is not buried. */
static unsigned judge_island(struct island *island, const struct change_tally texels[TILE_SIDE][TILE_SIDE],
                             struct tile_mask *stale)
{
    struct change_tally squares[SQUARES][SQUARES] = {0};
    const struct tile places = {.texels = island->texels};
    unsigned chosen = 0;
    float most = -1;
    FOR_EACH_TEXEL (at, &places) {
        struct change_tally *square = &squares[at.y / CELL_SQUARE][at.x / CELL_SQUARE];
        *square = tallies_joined(*square, texels[at.y][at.x]);
        island->tally = tallies_joined(island->tally, texels[at.y][at.x]);
        float weight = texels[at.y][at.x].open ? texels[at.y][at.x].changed_lux : -1;
        if (!island->size++ || weight > most)
            most = weight, chosen = at.y * TILE_SIDE + at.x;
    }
    for (int side = 1; side <= SQUARES && island->tally.change > 0; side *= 2)
        judge_blocks(squares, side, &island->texels, stale);
    return chosen;
}

/* `chosen` has each island's result from judge_island. */
static void place_islands(const struct light_comparison *comparison, size_t index, const unsigned *chosen,
                          struct island_list *islands, struct raster *raster)
{
    const struct tile *tile = &comparison->layout->tiles[index];
    const struct scene *scene = comparison->occluders->scene;
    struct tile_mask wanted = {0};
    for (size_t i = 0; i < islands->count; i++)
        wanted.rows[chosen[i] / TILE_SIDE] |= 1u << chosen[i] % TILE_SIDE;
    raster_tile_part(raster, comparison->layout, index, &wanted);
    for (size_t i = 0; i < islands->count; i++) {
        struct island *island = &islands->items[i];
        const struct texel *texel =
            &raster->texels[tile_texel_at(tile, chosen[i] % TILE_SIDE, chosen[i] / TILE_SIDE) - tile->first_texel];
        island->point =
            sample_texel(raster->fragments + texel->first_fragment, texel->fragment_count, (vec2){0.5f, 0.5f});
        struct corners corners = corners_of(scene, island->point.triangle);
        island->position = interpolate3(corners.a, corners.b, corners.c, island->point.barycentrics);
        island->texel_area = area_of_texel(scene, raster, texel) / texel->coverage;
    }
}

static void judge_tile(struct staleness_search *search, size_t index, struct raster *raster)
{
    const struct tile *tile = &search->comparison->layout->tiles[index];
    struct change_tally texels[TILE_SIDE][TILE_SIDE];
    struct island_list *islands = &search->islands[index];
    unsigned chosen[TILE_AREA] = {0};
    const struct trial_texels *trial = search->comparison->trial;
    struct finding findings[TILE_AREA]; /* by row; those of a tile are consecutive */
    FOR_EACH_TEXEL (at, tile)
        if (trial->is_traced[at.texel])
            findings[trial->rows[at.texel] % TILE_AREA] = finding_of(search->comparison, trial->rows[at.texel]);
    FOR_EACH_TEXEL (at, tile)
        if (judge_texel(search, at.texel, findings[trial->rows[at.texel] % TILE_AREA],
                        &texels[at.y - tile->y][at.x - tile->x]))
            search->stale[index].rows[at.y - tile->y] |= 1u << (at.x - tile->x);
    struct tile_mask left = tile->texels;
    for (uint32_t count = 0; count < tile->texel_count;) {
        struct island island = {.texels = tile_mask_take_island(&left), .tile = index};
        chosen[islands->count] = judge_island(&island, texels, &search->stale[index]);
        count += island.size;
        APPEND(islands->items, islands->count, island);
    }
    place_islands(search->comparison, index, chosen, islands, raster);
}

static void judge_tiles(void *context, size_t first, size_t end)
{
    struct raster raster = {0};
    for (size_t tile = first; tile < end; tile++)
        judge_tile(context, tile, &raster);
    raster_free(&raster);
}

/* Empties the tiles' lists. */
static struct islands join_islands(const struct staleness_search *search)
{
    size_t tiles = search->comparison->layout->tile_count;
    struct islands all = {.tile_starts = allocate(tiles, sizeof(size_t)), .stale = search->stale};
    for (size_t tile = 0; tile < tiles; tile++) {
        all.tile_starts[tile] = all.count;
        for (size_t i = 0; i < search->islands[tile].count; i++)
            APPEND(all.items, all.count, search->islands[tile].items[i]);
        free(search->islands[tile].items);
    }
    return all;
}

static void mark_tiles(void *context, size_t first, size_t end)
{
    const struct staleness_search *search = context;
    for (const struct tile *tile = search->comparison->layout->tiles + first; first < end; first++, tile++) {
        struct tile_mask stale = tile_mask_dilated(search->comparison->layout, search->stale, tile, DILATION);
        FOR_EACH_TEXEL (at, tile)
            if (tile_mask_has(&stale, (int)(at.x - tile->x), (int)(at.y - tile->y)))
                search->drift[at.texel] = INFINITY;
    }
}

float *find_stale_texels(const struct light_comparison *comparison, uint64_t *rays)
{
    const struct layout *layout = comparison->layout;
    struct staleness_search search = {comparison, allocate(layout->texel_count, sizeof(float)),
                                      allocate(layout->tile_count, sizeof(struct tile_mask)),
                                      allocate(layout->tile_count, sizeof(struct island_list))};
    parallel_for(layout->tile_count, 64, judge_tiles, &search);
    struct islands islands = join_islands(&search);
    islands.finder = texel_finder_create(comparison->occluders->scene, layout);
    mark_small_islands(comparison, &islands);
    float *lumens = shoot_change_photons(comparison, &islands, rays);
    *rays += mark_spread_changes(comparison, &islands, lumens);
    free(lumens);
    texel_finder_free(&islands.finder);
    parallel_for(layout->tile_count, 64, mark_tiles, &search);
    free(islands.items);
    free(islands.tile_starts);
    free(search.islands);
    free(search.stale);
    return search.drift;
}

static float bright_level(const struct light_comparison *comparison, const vec4 *rows)
{
    enum { MOST_ROWS = 1 << 16 };
    size_t step = comparison->trial->count / MOST_ROWS + 1;
    return stopping_bright_path(rows, comparison->trial->count / step, step * texel_term_count(comparison->layers), 0);
}

bool light_has_brightened(const struct light_comparison *comparison)
{
    return bright_level(comparison, comparison->after) > 1.25f * bright_level(comparison, comparison->before);
}
