/* Says ahead of time where a see-through triangle is wholly solid or wholly clear, so that most rays that meet it need
 * not read its map. Its cells are a grid over the weights of the second and third corners. */
#pragma once

#include "kernels/vector.h"

enum { STENCIL_SIDE = 15, STENCIL_WORDS = 8 };
enum stencil_mark { STENCIL_UNSURE, STENCIL_SOLID, STENCIL_CLEAR };

/* Two bits a cell. */
struct stencil {
    uint32_t words[STENCIL_WORDS];
};

/* Each row is one cell shorter than the one before. */
INLINE uint32_t stencil_cell(uint32_t column, uint32_t row)
{
    return row * (2 * STENCIL_SIDE + 1 - row) / 2 + column;
}

INLINE enum stencil_mark stencil_read(const GLOBAL struct stencil *stencil, vec2 weights)
{
    uint32_t column = (uint32_t)(weights.x * STENCIL_SIDE), row = (uint32_t)(weights.y * STENCIL_SIDE);
    uint32_t cell = stencil_cell(column, row);
    return column + row < STENCIL_SIDE ? stencil->words[cell / 16] >> cell % 16 * 2 & 3 : STENCIL_UNSURE;
}
