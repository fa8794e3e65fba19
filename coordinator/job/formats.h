/* Recognises scene formats by their file names. */
#pragma once

#include "common/error.h"

/* Returns whether the path names a format that Lightfarm reads. */
bool format_is_scene(const char *path);

/* Returns whether the path names a Blender file, or one of its backups, from which a whole job can be made. */
bool format_is_blend(const char *path);

/* Fails for a well-known format that Lightfarm does not read, with a message that says how to convert it. */
bool format_check(const char *path, struct error *error);
