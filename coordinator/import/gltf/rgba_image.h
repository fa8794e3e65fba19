/* Images of eight bits a channel. */
#pragma once

#include <stdint.h>

#include "common/memory.h"

struct rgba_image {
    uint32_t width, height;
    uint32_t *pixels; /* RGBA with red in the low byte, top row first; owned */
};

/* By the file's first bytes, for the formats of glTF and its extensions; else NULL. */
const char *image_media_type(struct bytes file);

/* PNG, JPEG, WebP, Basis Universal, TGA, BMP and the like. Measuring reads the header alone, and checks the size
 * against its limit. `name` is for messages. */
bool rgba_image_measure(const char *name, struct bytes file, struct rgba_image *image, struct error *error);
bool rgba_image_decode(const char *name, struct bytes file, struct rgba_image *image, struct error *error);

struct bytes rgba_image_to_png(const struct rgba_image *image);

/* For stb's writers: appends to the struct bytes that is the context. */
void image_write_callback(void *context, void *data, int size);

/* Replaces an image in a format that glTF lacks with a PNG. Fails for a file that is no image. */
bool image_make_portable(const char *name, struct bytes *file, struct error *error);
