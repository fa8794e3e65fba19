/* Rewrites OBJ and MTL text into the forms that assimp reads correctly. Both functions overwrite the zero-terminated
 * text that they are given, and point `file` at a new one. `path` is for messages. */
#pragma once

#include <jansson.h>

#include "common/memory.h"

/* Faces in smoothing groups get normals. */
bool obj_sanitise(const char *path, struct bytes *file, struct error *error);

/* assimp drops or misreads a map's options, so they are moved into `materials`. That gets an object for each
 * material, with the "folder" given here and an object of options for each map, keyed by assimp's number for its type.
 * An option's key has no dash, and its value is a list of numbers or a word. */
bool mtl_sanitise(const char *path, const char *folder, struct bytes *file, json_t *materials, struct error *error);
