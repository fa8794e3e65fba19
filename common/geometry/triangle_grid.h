/* A grid of points over a triangle. Its rows run along the longest edge. The first row is on that edge and the last is
 * the opposite corner, but for a small inset. */
#pragma once

#include "kernels/surface.h"

enum { MOST_GRID_STEPS = 256 }; /* On a vast triangle the points are farther apart. */

struct triangle_grid {
    int apex;           /* the corner opposite the longest edge */
    float base, height; /* that edge's length, and the apex's distance from it */
    float spacing;
    float inset; /* the share of its way to the centroid that each point is moved */
};

/* The outermost points lie about a tenth of a texel from the edges. */
static inline struct triangle_grid triangle_grid_of(struct corners at, float spacing, float texel)
{
    vec3 edges = {length3(minus(at.b, at.c)), length3(minus(at.c, at.a)), length3(minus(at.a, at.b))};
    float base = largest(edges), height = length3(face_vector(at)) / base;
    return (struct triangle_grid){base == edges.x   ? 0
                                  : base == edges.y ? 1
                                                    : 2,
                                  base, height, spacing, lesser(0.3f * texel / height, 0.1f)};
}

static inline uint32_t grid_steps_over(const struct triangle_grid *grid, float length)
{
    return (uint32_t)clamped(ceilf(length / grid->spacing), 1, MOST_GRID_STEPS);
}

static inline uint32_t grid_last_row(const struct triangle_grid *grid)
{
    return grid_steps_over(grid, grid->height);
}

static inline uint32_t grid_last_column(const struct triangle_grid *grid, uint32_t row)
{
    return grid_steps_over(grid, (1 - (float)row / (float)grid_last_row(grid)) * grid->base);
}

/* Returns a point's barycentrics. The rows run to and fro, so that consecutive points are neighbours. */
static inline vec2 grid_barycentrics(const struct triangle_grid *grid, uint32_t row, uint32_t column)
{
    uint32_t last = grid_last_column(grid, row);
    float up = (float)row / (float)grid_last_row(grid), along = (float)(row % 2 ? last - column : column) / (float)last;
    float weights[3];
    weights[grid->apex] = up;
    weights[(grid->apex + 1) % 3] = (1 - up) * along;
    weights[(grid->apex + 2) % 3] = (1 - up) * (1 - along);
    return (vec2){weights[1] + grid->inset * (1.0f / 3 - weights[1]),
                  weights[2] + grid->inset * (1.0f / 3 - weights[2])};
}
