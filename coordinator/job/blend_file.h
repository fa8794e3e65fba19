/* Makes a job from a .blend file, by running the converter in jobs/ inside the Blender on the PATH. */
#pragma once

#include <jansson.h>

#include "common/error.h"

/* The caller owns the tree. Its paths are absolute, and lead into a folder of the user's cache that the next conversion
 * of the same file uses again. Scripts that the file holds are not run. */
bool blend_file_convert(const char *path, json_t **tree, struct error *error);
