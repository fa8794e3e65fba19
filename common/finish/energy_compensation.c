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
    const vec4 *before;
    struct shrunk_light shrunk;
    bool *shrunk_tiles; /* for each tile of the page, row by row, whether any of its texels was shrunk */
    float cells_per_unit;
    size_t band_size;    /* in texels */
    size_t vertex_count; /* vertices are hashed into this many slots, and those that collide share a gain */
    struct grid_vertex *tables[BANDS];
    vec3 *gains; /* each vertex's loss divided by its capacity, over all bands */
};

/* The grid vertices round a texel, with their trilinear weights. */
struct trilinear_cell {
    uint32_t vertices[CORNERS];
    float weights[CORNERS];
};

static float area_of(const struct energy_grid *grid, size_t at)
{
    const struct gbuffer_texel *texel = &grid->gbuffer->texels[at];
    return grid->states[at] == TEXEL_BURIED ? 0 : square(texel->point.size * grid->cells_per_unit) * texel->coverage;
}

static inline struct trilinear_cell cell_of(const struct energy_grid *grid, size_t at)
{
    static const uint64_t mixers[3] = {0x9e3779b97f4a7c15u, 0xc2b2ae3d27d4eb4fu, 0x165667b19e3779f9u};
    uint64_t hashes[CORNERS] = {0};
    struct trilinear_cell cell = {.weights = {1}};
    for (uint32_t axis = 0, count = 1; axis < 3; axis++, count *= 2) {
        float place = clamped(component(grid->gbuffer->texels[at].point.position, axis) * grid->cells_per_unit,
                              -0x1p60f, 0x1p60f);
        float first = floorf(place);
        for (uint32_t i = 0; i < count; i++) {
            hashes[i] += (uint64_t)(int64_t)first * mixers[axis];
            hashes[count + i] = hashes[i] + mixers[axis];
            cell.weights[count + i] = cell.weights[i] * (place - first);
            cell.weights[i] -= cell.weights[count + i];
        }
    }
    for (int i = 0; i < CORNERS; i++)
        cell.vertices[i] = (hashes[i] >> 32) * grid->vertex_count >> 32;
    return cell;
}

static float correction_weight(const struct energy_grid *grid, size_t at)
{
    return grid->shrunk.shares[at] + BASE_WEIGHT;
}

static size_t tile_of(const struct gbuffer *gbuffer, size_t at)
{
    uint32_t x = (uint32_t)at % gbuffer->width, y = (uint32_t)at / gbuffer->width;
    return (size_t)(y / TILE_SIDE) * (gbuffer->width / TILE_SIDE + 1) + x / TILE_SIDE;
}

/* Most tiles of a clean bake have nothing to make up for. */
static bool takes_part(const struct energy_grid *grid, size_t at)
{
    return grid->shrunk_tiles[tile_of(grid->gbuffer, at)] && largest(xyz(grid->shrunk.light[at])) > 0
           && area_of(grid, at) > 0;
}

static void splat_band(void *context, size_t first, size_t end)
{
    struct energy_grid *grid = context;
    assert(first / grid->band_size < BANDS);
    struct grid_vertex *table = grid->tables[first / grid->band_size] =
        scratch_allocate(grid->vertex_count, sizeof *table);
    for (size_t at = first; at < end; at++) {
        if (!takes_part(grid, at))
            continue;
        vec3 light = xyz(grid->shrunk.light[at]);
        vec3 loss = scaled(minus(xyz(grid->before[at]), light), area_of(grid, at));
        vec3 capacity = scaled(light, correction_weight(grid, at) * area_of(grid, at));
        struct trilinear_cell cell = cell_of(grid, at);
        for (int i = 0; i < CORNERS; i++) {
            struct grid_vertex *vertex = &table[cell.vertices[i]];
            vertex->loss = plus_scaled(vertex->loss, loss, cell.weights[i]);
            vertex->capacity = plus_scaled(vertex->capacity, capacity, cell.weights[i]);
        }
    }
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
        grid->gains[i] = (vec3){gain_of(loss.x, capacity.x), gain_of(loss.y, capacity.y), gain_of(loss.z, capacity.z)};
    }
}

static void apply_gains(void *context, size_t first, size_t end)
{
    const struct energy_grid *grid = context;
    for (size_t at = first; at < end; at++) {
        vec4 *light = &grid->shrunk.light[at];
        if (!takes_part(grid, at))
            continue;
        struct trilinear_cell cell = cell_of(grid, at);
        vec3 factor = splat(1);
        for (int i = 0; i < CORNERS; i++)
            factor = plus_scaled(factor, grid->gains[cell.vertices[i]], cell.weights[i] * correction_weight(grid, at));
        *light = with_w(product(xyz(*light), max3(factor, splat(0))), light->w);
    }
}

/* Returns the mean size of the texels that were shrunk, or 0 if none was, and marks their tiles. */
static float find_shrunk_texels(const struct gbuffer *gbuffer, const float *shares, bool *shrunk_tiles)
{
    double sizes = 0, count = 0;
    for (size_t at = 0; at < (size_t)gbuffer->width * gbuffer->height; at++)
        if (shares[at] > 0) {
            sizes += gbuffer->texels[at].point.size;
            count++;
            shrunk_tiles[tile_of(gbuffer, at)] = true;
        }
    return count ? sizes / count : 0;
}

void compensate_energy(const struct gbuffer *gbuffer, const uint8_t *states, const vec4 *before,
                       struct shrunk_light shrunk)
{
    size_t area = (size_t)gbuffer->width * gbuffer->height, count = area / TEXELS_PER_VERTEX + 1;
    bool *shrunk_tiles = allocate(tile_of(gbuffer, area - 1) + 1, sizeof *shrunk_tiles);
    float size = find_shrunk_texels(gbuffer, shrunk.shares, shrunk_tiles);
    if (!(size > 0)) {
        free(shrunk_tiles);
        return;
    }
    struct energy_grid grid = {gbuffer,          states,       before,
                               shrunk,           shrunk_tiles, 1 / (CELL_SIDE * size),
                               area / BANDS + 1, count,        .gains = allocate(count, sizeof(vec3))};
    parallel_for(area, grid.band_size, splat_band, &grid);
    parallel_for(count, 1 << 12, find_gains, &grid);
    parallel_for(area, 1 << 14, apply_gains, &grid);
    for (int table = 0; table < BANDS; table++)
        scratch_free(grid.tables[table]);
    free(grid.gains);
    free(shrunk_tiles);
}
