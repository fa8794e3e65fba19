/* Decodes the Basis Universal images (KTX2) of KHR_texture_basisu, by running the format's own program, `basisu`. */
#pragma once

#include "coordinator/import/gltf/rgba_image.h"

/* Reads the size from the header. Returns false unless the file is one plain 2D image in ETC1S or UASTC. */
bool basis_measure(struct bytes file, int *width, int *height);

/* The image must already have its size from basis_measure. `name` is for messages. */
bool basis_decode(const char *name, struct bytes file, struct rgba_image *image, struct error *error);
