/* The steps of finishing that trace rays divide a page into bands of rows, each of which is a task. So one page can
 * keep many ranks busy. A band's input is some rows of the page's images, and is not copied unless it leaves the rank.
 */
#pragma once

#include "common/tasks/tasks.h"

enum { BAND_ROWS = 2 * TILE_SIDE };

/* The `begin` of such tasks, whose parameter is the page's number. Their state is a copy of the inputs. */
void *bands_begin(const struct task_inputs *inputs, size_t *count);

static inline uint32_t bands_page(const struct task_inputs *inputs)
{
    return *(const uint32_t *)inputs->parameters;
}

/* Returns a band with as many of the rows above and below it as the page has. */
struct texel_box band_box(const struct task_inputs *inputs, size_t band, int above, int below);

/* Returns the part of a row-major image that holds a box of whole rows. `top` is the image's first row. */
static inline struct bytes rows_in_box(const void *image, size_t texel_size, int top, struct texel_box box)
{
    size_t row_size = texel_size * box.right;
    return (struct bytes){(unsigned char *)image + (box.top - top) * row_size, (box.bottom - box.top) * row_size};
}
