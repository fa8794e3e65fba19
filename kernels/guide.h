/* Path guiding. The guide warps continuation rays towards the light that the pilot found, and sets the probabilities of
 * Russian roulette. Every choice is divided by its probability, and none is zero, so a wrong guide adds noise but no
 * bias. */
#pragma once

#include "kernels/cdf.h"
#include "kernels/world.h"

/* A slot of the hash grid holds the top bits of a key, and under them a cell's index. Cell 0 is the fallback for the
 * whole scene. */
enum { GUIDE_CELL_BITS = 14, GUIDE_CELL_MASK = (1 << GUIDE_CELL_BITS) - 1 };

INLINE uint32_t normal_class(float component_of_normal)
{
    return (component_of_normal >= FRAME_JUMP) + (component_of_normal > -FRAME_JUMP);
}

/* The grid is shifted, since walls often stand at round coordinates. */
INLINE uint32_t grid_coordinate(float coordinate, float scale)
{
    return (uint32_t)(int32_t)floorf(clamped(coordinate * scale + 0.382f, -1e9f, 1e9f));
}

INLINE uint32_t guide_key(float scale, struct receiver receiver)
{
    vec3 at = receiver.position, normal = receiver.normal;
    return hash(grid_coordinate(at.x, scale) * 0x8da6b343u + grid_coordinate(at.y, scale) * 0xd8163841u
                + grid_coordinate(at.z, scale) * 0xcb1ab31fu + normal_class(normal.x) + 3 * normal_class(normal.y)
                + 9 * normal_class(normal.z));
}

/* Returns 0 where nothing was learnt. The number of slots is a power of two. */
INLINE uint32_t cell_of_key(const struct guide *guide, uint32_t cell_key)
{
    uint32_t slot = guide->slots[cell_key & (guide->slot_count - 1)];
    return (slot ^ cell_key) >> GUIDE_CELL_BITS ? 0 : slot & GUIDE_CELL_MASK;
}

/* Returns NULL where nothing was learnt. */
INLINE const GLOBAL struct guide_cell *find_cell(const struct world *world, struct receiver receiver)
{
    if (!world_has(world, FEATURE_GUIDE) || is_probe(world, receiver))
        return 0;
    uint32_t cell = cell_of_key(&world->guide, guide_key(world->guide.scale, receiver));
    return cell ? world->guide.cells + cell : 0;
}

/* Returns NULL where light sampling starts at the root of the light tree. */
INLINE const GLOBAL struct guide_cut *cut_of(const struct world *world, const GLOBAL struct guide_cell *cell)
{
    return world_has(world, FEATURE_CUTS) && cell ? world->guide.cuts + (cell - world->guide.cells) : 0;
}

/* A path counts radiance in units of what it is expected to find, so that Russian roulette needs no scale in lux. The
 * light cache lowers the noise of most paths, so the others matter more. */
INLINE float path_unit(const struct world *world, const GLOBAL struct guide_cell *cell)
{
    return !world_has(world, FEATURE_GUIDE)
               ? 1
               : (cell ? cell : world->guide.cells)->path_rms * (world_has(world, FEATURE_LIGHT_CACHE) ? 0.5f : 1);
}

/* The probability that Russian roulette keeps a continuation ray, by its expected share of the path's light (Rath et
 * al. 2022, "EARS: Efficiency-Aware Russian Roulette and Splitting", without the splitting). The factors are those that
 * reach a given noise soonest in real rooms, and the floors bound a survivor's weight. With no guide, the throughput
 * alone decides. */
INLINE float continuation_survival(const struct world *world, const GLOBAL struct guide_cell *cell, vec3 throughput)
{
    float rms = world_has(world, FEATURE_GUIDE) ? (cell ? cell : world->guide.cells)->continuation_rms : 1;
    return world->scene.settings.russian_roulette ? clamped(2 * largest(throughput) * rms, 0.125f, 1.0f) : 1;
}

/* The same for a shadow ray. */
INLINE float light_survival(const GLOBAL struct guide_cell *cell, vec3 throughput)
{
    return cell ? clamped(3 * largest(throughput) * cell->light_rms, 0.25f, 1.0f) : 1;
}

/* Warps the random numbers of a cosine-weighted direction by the cell's 2D distribution, and returns one over the
 * warp's pdf. */
INLINE float guide_direction(const GLOBAL struct guide_cell *cell, vec2 *random)
{
    if (!cell || !cell->guided)
        return 1;
    uint32_t row = cdf_sample(cell->row_cdf, GUIDE_SIDE, &random->x);
    uint32_t column = cdf_sample(cell->column_cdfs[row], GUIDE_SIDE, &random->y);
    *random = (vec2){lesser((row + random->x) / GUIDE_SIDE, BELOW_ONE), (column + random->y) / GUIDE_SIDE};
    return 1 / (GUIDE_SIDE * GUIDE_SIDE * cdf_pmf(cell->row_cdf, row) * cdf_pmf(cell->column_cdfs[row], column));
}
