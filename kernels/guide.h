/* Spends rays where the pilot found that they pay: it steers them, and sets the odds of Russian roulette. Every choice
 * is weighted by its chance, and no chance is zero, so a wrong guide costs noise and never bias. */
#pragma once

#include "kernels/cdf.h"
#include "kernels/world.h"

/* A slot holds the top bits of a key, and under them a cell's index. Cell 0 stands for the whole scene. */
enum { GUIDE_CELL_BITS = 14, GUIDE_CELL_MASK = (1 << GUIDE_CELL_BITS) - 1 };

INLINE uint32_t normal_class(float component_of_normal)
{
    return (component_of_normal >= FRAME_JUMP) + (component_of_normal > -FRAME_JUMP);
}

/* The cubes are shifted, since walls like to stand on round numbers. */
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

/* 0 where nothing was learnt. There are a power of two of slots. */
INLINE uint32_t cell_of_key(const struct guide *guide, uint32_t cell_key)
{
    uint32_t slot = guide->slots[cell_key & (guide->slot_count - 1)];
    return (slot ^ cell_key) >> GUIDE_CELL_BITS ? 0 : slot & GUIDE_CELL_MASK;
}

/* NULL where nothing was learnt. */
INLINE const GLOBAL struct guide_cell *find_cell(const struct world *world, struct receiver receiver)
{
    if (!world_has(world, FEATURE_GUIDE) || is_probe(world, receiver))
        return 0;
    uint32_t cell = cell_of_key(&world->guide, guide_key(world->guide.scale, receiver));
    return cell ? world->guide.cells + cell : 0;
}

/* NULL where picks start at the root of the light tree. */
INLINE const GLOBAL struct guide_cut *cut_of(const struct world *world, const GLOBAL struct guide_cell *cell)
{
    return world_has(world, FEATURE_CUTS) && cell ? world->guide.cuts + (cell - world->guide.cells) : 0;
}

INLINE float path_unit(const struct world *world, const GLOBAL struct guide_cell *cell)
{
    return !world_has(world, FEATURE_GUIDE) ? 1 : (cell ? cell : world->guide.cells)->path_rms;
}

/* A ray is traced as often as it matters beside the rest of its path (Rath et al. 2022, "EARS: Efficiency-Aware
 * Russian Roulette and Splitting", without the splitting). The factors are those that reach a given noise soonest in
 * real rooms; the floors bound what a survivor is multiplied by. With no guide, the throughput alone decides. */
INLINE float continuation_survival(const struct world *world, const GLOBAL struct guide_cell *cell, vec3 throughput)
{
    float rms = world_has(world, FEATURE_GUIDE) ? (cell ? cell : world->guide.cells)->continuation_rms : 1;
    return world->scene.settings.russian_roulette ? clamped(2 * largest(throughput) * rms, 0.125f, 1.0f) : 1;
}

INLINE float light_survival(const GLOBAL struct guide_cell *cell, vec3 throughput)
{
    return cell ? clamped(3 * largest(throughput) * cell->light_rms, 0.25f, 1.0f) : 1;
}

/* Moves the numbers for a cosine-distributed direction towards the light, and returns the weight that undoes it. */
INLINE float guide_direction(const GLOBAL struct guide_cell *cell, vec2 *random)
{
    if (!cell || !cell->guided)
        return 1;
    uint32_t row = cdf_sample(cell->row_cdf, GUIDE_SIDE, &random->x);
    uint32_t column = cdf_sample(cell->column_cdfs[row], GUIDE_SIDE, &random->y);
    *random = (vec2){lesser((row + random->x) / GUIDE_SIDE, BELOW_ONE), (column + random->y) / GUIDE_SIDE};
    return 1 / (GUIDE_SIDE * GUIDE_SIDE * cdf_pmf(cell->row_cdf, row) * cdf_pmf(cell->column_cdfs[row], column));
}
