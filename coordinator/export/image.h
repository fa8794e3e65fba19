/* Encodes floating-point images in the export's file formats. */
#pragma once

#include "common/exr.h"
#include "coordinator/export/export.h"

/* RGBM as Unity has it: a texel stands for (RGBM_RANGE * alpha * rgb) to the power RGBM_GAMMA. */
#define RGBM_RANGE 5.0f
#define RGBM_GAMMA 2.2f

/* Creates a black image, whose values the caller frees. */
struct exr_image image_create(uint32_t width, uint32_t height, uint32_t channels);

const char *encoding_extension(enum encoding encoding);

/* Only the two kinds of EXR take negative values, or other than three channels. The encodings with blocks are in
 * block_page.h. */
bool image_encode(const struct exr_image *image, enum encoding encoding, struct bytes *file, struct error *error);

enum byte_format { FORMAT_PNG, FORMAT_JPEG };

/* Stores values from 0 to 1 in eight bits, without any transfer function. */
struct bytes image_to_bytes(const struct exr_image *image, enum byte_format format);

float linear_to_srgb(float value);
