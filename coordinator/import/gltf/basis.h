/* Basis Universal images in KTX2 files, as KHR_texture_basisu has them. Its own program, `basisu`, decodes them. */
#pragma once

#include "coordinator/import/gltf/rgba_image.h"

/* Reads the size from the header. False unless the file is one plain 2D image in ETC1S or UASTC. */
bool basis_measure(struct bytes file, int *width, int *height);

/* Of a file that has been measured. `name` is for messages. */
bool basis_decode(const char *name, struct bytes file, struct rgba_image *image, struct error *error);
