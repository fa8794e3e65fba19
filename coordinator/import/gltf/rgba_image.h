/* Decodes and encodes images of eight bits a channel. */
#pragma once

#include <stdint.h>

#include "common/memory.h"

struct rgba_image {
    uint32_t width, height;
    uint32_t *pixels; /* RGBA with red in the low byte, top row first; owned */
};

/* Returns the media type that the file's first bytes show, if glTF or its extensions allow that format, and
 * otherwise NULL. */
const char *image_media_type(struct bytes file);

/* Both read PNG, JPEG, WebP, Basis Universal, TGA, BMP and similar formats. Measuring reads only the header, and
 * checks the size against its limit. `name` is for messages. */
bool rgba_image_measure(const char *name, struct bytes file, struct rgba_image *image, struct error *error);
bool rgba_image_decode(const char *name, struct bytes file, struct rgba_image *image, struct error *error);

struct bytes rgba_image_to_png(const struct rgba_image *image);

/* For stb's writers: appends to the struct bytes that is the context. */
void image_write_callback(void *context, void *data, int size);

/* Replaces an image in a format that glTF lacks with a PNG. Fails for a file that is no image. */
bool image_make_portable(const char *name, struct bytes *file, struct error *error);
