/* Reads and writes OpenEXR files that are held in memory. */
#pragma once

#include <stdint.h>

#include "common/memory.h"

struct exr_image {
    uint32_t width, height;
    uint32_t channels; /* 1: Y; 3: RGB; 4: RGBA */
    float *values;     /* interleaved, top row first */
};

/* Reads the data window as `channels` channels, into values that the caller frees. A file with luminance alone reads as
 * grey, and one without alpha as opaque. `name` is for messages. */
bool exr_read(const char *name, struct bytes file, uint32_t channels, size_t pixel_limit, struct exr_image *image,
              struct error *error);

/* Uses lossless compression. With `halves`, values beyond 65,504 are clamped to that. */
bool exr_write(const struct exr_image *image, bool halves, struct bytes *file, struct error *error);
