/* Images of eight bits a channel. */
#pragma once

#include <stdint.h>

#include "common/memory.h"

struct picture {
    uint32_t width, height;
    uint32_t *pixels; /* RGBA with red in the low byte, top row first; owned */
};

/* By the file's first bytes, for the formats of glTF and its extensions; else NULL. */
const char *picture_media_type(struct bytes file);

/* PNG, JPEG, WebP, Basis Universal, TGA, BMP and the like. Measuring reads the header alone, and checks the size
 * against its limit. `name` is for messages. */
bool picture_measure(const char *name, struct bytes file, struct picture *picture, struct error *error);
bool picture_decode(const char *name, struct bytes file, struct picture *picture, struct error *error);

struct bytes picture_to_png(const struct picture *picture);

/* For stb's writers: appends to the struct bytes that is the context. */
void picture_keep_bytes(void *context, void *data, int size);

/* Replaces an image in a format that glTF lacks with a PNG. Fails for a file that is no image. */
bool picture_make_portable(const char *name, struct bytes *file, struct error *error);
