/* Encoders of HDR colour in blocks of 4 x 4 pixels and 16 bytes. Each takes `count` blocks of 16 RGB pixels, row by
 * row, with values that fit half floats and are not negative. It replaces the pixels by what a GPU decodes. */
#pragma once

#include <stddef.h>
#include <stdint.h>

enum { BLOCK_SIDE = 4, BLOCK_PIXELS = BLOCK_SIDE * BLOCK_SIDE, BLOCK_BYTES = 16 };

/* `weights` says how much each pixel's relative error counts, above 0 and up to 1. */
void bc6h_encode(float *pixels, const float *weights, size_t count, uint8_t *blocks);
void astc_encode(float *pixels, size_t count, uint8_t *blocks);
