/* A texel that a rare bright path has reached is the noisiest, so shrinkage changes it the most, and light is lost
 * on average. Each texel's loss is splatted onto the vertices of a coarse 3D grid. It is interpolated back as a gain on
 * the light nearby, mostly on other texels that were shrunk. A gain varies smoothly, and since it only multiplies, it
 * brings no light through a wall. */
#include "common/finish/energy_compensation.h"

#include <assert.h>

#include "common/parallel.h"
#include "common/scratch.h"

#define CELL_SIDE 16.0f  /* in texels */
#define BASE_WEIGHT 0.1f /* the weight of a texel that was not shrunk; many together can make up for a firefly */

enum { TEXELS_PER_VERTEX = 16, CORNERS = 8 };
enum { BANDS = 8 }; /* Each band of the page has its own table, so that sums do not depend on the number of threads. */

struct grid_vertex {
    vec3 loss, capacity; /* both are light times area; the capacity is also times the correction weight */
};

struct energy_grid {
    const struct gbuffer *gbuffer;
    const uint8_t *states;
    const struct shrunk_strip *strips;
    vec4 *light;
    float cells_per_unit;
    size_t band_size;    /* in strips */
    size_t vertex_count; /* vertices are hashed into this many slots, and those that collide share a gain */
    struct grid_vertex *tables[BANDS];
    vec4 *gains; /* each vertex's loss divided by its capacity, over all bands */
};

/* A cell of the grid. Most texels lie in the same one as the texel before, so the work for its vertices is shared. */
struct grid_cell {
    vec3 corner; /* its lowest, in cells; NaN before the first texel */
    uint32_t vertices[CORNERS];
};

static float area_of(const struct energy_grid *grid, size_t at)
{
    const struct gbuffer_texel *texel = &grid->gbuffer->texels[at];
    return grid->states[at] == TEXEL_BURIED ? 0 : square(texel->point.size * grid->cells_per_unit) * texel->coverage;
}

static inline vec3 place_of(const struct energy_grid *grid, size_t at)
{
    vec3 place = scaled(grid->gbuffer->texels[at].point.position, grid->cells_per_unit);
    return min3(max3(place, splat(-0x1p60f)), splat(0x1p60f));
}

static inline bool cell_holds(const struct grid_cell *cell, vec3 place)
{
    vec3 at = minus(place, cell->corner);
    return at.x >= 0 && at.x < 1 && at.y >= 0 && at.y < 1 && at.z >= 0 && at.z < 1;
}

static struct grid_cell cell_at(const struct energy_grid *grid, vec3 place)
{
    static const uint64_t mixers[3] = {0x9e3779b97f4a7c15u, 0xc2b2ae3d27d4eb4fu, 0x165667b19e3779f9u};
    struct grid_cell cell = {.corner = {floorf(place.x), floorf(place.y), floorf(place.z)}};
    uint64_t first = 0;
    for (int axis = 0; axis < 3; axis++)
        first += (uint64_t)(int64_t)component(cell.corner, axis) * mixers[axis];
    for (uint64_t i = 0; i < CORNERS; i++) {
        uint64_t key = first + (i & 1) * mixers[0] + (i >> 1 & 1) * mixers[1] + (i >> 2) * mixers[2];
        cell.vertices[i] = (key >> 32) * grid->vertex_count >> 32;
    }
    return cell;
}

static inline void trilinear_weights(const struct grid_cell *cell, vec3 place, float weights[CORNERS])
{
    vec3 at = minus(place, cell->corner);
    const float flat[] = {(1 - at.x) * (1 - at.y), at.x * (1 - at.y), (1 - at.x) * at.y, at.x * at.y};
    for (int i = 0; i < CORNERS / 2; i++)
        weights[i] = flat[i] * (1 - at.z), weights[CORNERS / 2 + i] = flat[i] * at.z;
}

static inline float correction_weight(const struct shrunk_texel *shrunk)
{
    return (shrunk ? shrunk->share : 0) + BASE_WEIGHT;
}

typedef void texel_visit(const struct energy_grid *grid, size_t at, const struct shrunk_texel *shrunk, void *state);

/* Visits the lit texels of those tiles of a strip in which any was shrunk, since most tiles of a clean bake have
 * nothing to make up for. `shrunk` is NULL for a texel that was not. */
INLINE void visit_strip(const struct energy_grid *grid, size_t index, texel_visit *visit, void *state)
{
    const struct shrunk_strip *strip = &grid->strips[index];
    uint32_t width = grid->gbuffer->width;
    bool *has_shrunk = allocate(width / TILE_SIDE + 1, sizeof *has_shrunk);
    for (size_t i = 0; i < strip->count; i++)
        has_shrunk[strip->texels[i].at % width / TILE_SIDE] = true;
    size_t next = 0, end = strip->count ? strip_end(grid->gbuffer, index) : 0;
    for (size_t row = index * TILE_SIDE * width; row < end; row += width)
        for (size_t at = row; at < row + width; at++) {
            if (!has_shrunk[(at - row) / TILE_SIDE])
                continue;
            bool is_shrunk = next < strip->count && strip->texels[next].at == at;
            if (largest(xyz(grid->light[at])) > 0 && area_of(grid, at) > 0)
                visit(grid, at, is_shrunk ? &strip->texels[next] : NULL, state);
            next += is_shrunk;
        }
    free(has_shrunk);
}

/* What a run of texels in one cell gives to its vertices, by channel. */
struct cell_sums {
    struct grid_vertex *table;
    struct grid_cell cell;
    float losses[3][CORNERS], capacities[3][CORNERS];
};

static inline void add_weighted(float sums[3][CORNERS], vec3 value, const float weights[CORNERS])
{
    for (int i = 0; i < CORNERS; i++) {
        sums[0][i] += value.x * weights[i];
        sums[1][i] += value.y * weights[i];
        sums[2][i] += value.z * weights[i];
    }
}

static inline vec3 at_corner(const float values[3][CORNERS], int corner)
{
    return (vec3){values[0][corner], values[1][corner], values[2][corner]};
}

static void add_to_table(const struct cell_sums *sums)
{
    for (int i = 0; i < CORNERS; i++) {
        struct grid_vertex *vertex = &sums->table[sums->cell.vertices[i]];
        vertex->loss = plus(vertex->loss, at_corner(sums->losses, i));
        vertex->capacity = plus(vertex->capacity, at_corner(sums->capacities, i));
    }
}

INLINE void splat_texel(const struct energy_grid *grid, size_t at, const struct shrunk_texel *shrunk, void *state)
{
    struct cell_sums *sums = state;
    vec3 light = xyz(grid->light[at]), place = place_of(grid, at);
    if (!cell_holds(&sums->cell, place)) {
        add_to_table(sums);
        *sums = (struct cell_sums){sums->table, .cell = cell_at(grid, place)};
    }
    float weights[CORNERS], area = area_of(grid, at);
    trilinear_weights(&sums->cell, place, weights);
    add_weighted(sums->capacities, scaled(light, correction_weight(shrunk) * area), weights);
    if (shrunk)
        add_weighted(sums->losses, scaled(minus(shrunk->before, light), area), weights);
}

static void splat_band(void *context, size_t first, size_t end)
{
    struct energy_grid *grid = context;
    assert(first / grid->band_size < BANDS);
    struct cell_sums sums = {scratch_allocate(grid->vertex_count, sizeof *sums.table), .cell.corner = splat(NAN)};
    grid->tables[first / grid->band_size] = sums.table;
    for (size_t strip = first; strip < end; strip++)
        visit_strip(grid, strip, splat_texel, &sums);
    add_to_table(&sums);
}

static float gain_of(float loss, float capacity)
{
    return capacity > 0 ? loss / capacity : 0;
}

static void find_gains(void *context, size_t first, size_t end)
{
    const struct energy_grid *grid = context;
    for (size_t i = first; i < end; i++) {
        vec3 loss = {0}, capacity = {0};
        for (int table = 0; table < BANDS && grid->tables[table]; table++) {
            loss = plus(loss, grid->tables[table][i].loss);
            capacity = plus(capacity, grid->tables[table][i].capacity);
        }
        grid->gains[i] =
            (vec4){gain_of(loss.x, capacity.x), gain_of(loss.y, capacity.y), gain_of(loss.z, capacity.z), 0};
    }
}

INLINE void apply_gain(const struct energy_grid *grid, size_t at, const struct shrunk_texel *shrunk, void *state)
{
    struct grid_cell *cell = state;
    vec3 place = place_of(grid, at);
    if (!cell_holds(cell, place))
        *cell = cell_at(grid, place);
    float weights[CORNERS];
    trilinear_weights(cell, place, weights);
    vec4 gain = {0}, *light = &grid->light[at];
    for (int i = 0; i < CORNERS; i++)
        gain = plus4(gain, scaled4(grid->gains[cell->vertices[i]], weights[i]));
    vec3 factor = plus_scaled(splat(1), xyz(gain), correction_weight(shrunk));
    *light = with_w(product(xyz(*light), max3(factor, splat(0))), light->w);
}

static void apply_gains(void *context, size_t first, size_t end)
{
    for (size_t strip = first; strip < end; strip++)
        visit_strip(context, strip, apply_gain, &(struct grid_cell){.corner = splat(NAN)});
}

/* Returns 0 if none was. */
static float mean_size_of_shrunk_texels(const struct shrunk_strip *strips, size_t strip_count)
{
    double sizes = 0, count = 0;
    for (const struct shrunk_strip *strip = strips; strip < strips + strip_count; strip++)
        sizes += strip->sizes, count += (double)strip->count;
    return count ? sizes / count : 0;
}

void compensate_energy(const struct gbuffer *gbuffer, const uint8_t *states, const struct shrunk_strip *strips,
                       vec4 *light)
{
    size_t strip_count = strip_count_of(gbuffer);
    size_t count = (size_t)gbuffer->width * gbuffer->height / TEXELS_PER_VERTEX + 1;
    float size = mean_size_of_shrunk_texels(strips, strip_count);
    if (!(size > 0))
        return;
    struct energy_grid grid = {gbuffer,
                               states,
                               strips,
                               light,
                               1 / (CELL_SIDE * size),
                               (strip_count - 1) / BANDS + 1,
                               count,
                               .gains = scratch_allocate(count, sizeof(vec4))};
    parallel_for(strip_count, grid.band_size, splat_band, &grid);
    parallel_for(count, 1 << 12, find_gains, &grid);
    parallel_for(strip_count, 1, apply_gains, &grid);
    for (int table = 0; table < BANDS; table++)
        scratch_free(grid.tables[table]);
    scratch_free(grid.gains);
}
