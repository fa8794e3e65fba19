/* Rewrites OBJ and MTL text into the forms that assimp reads rightly. Each takes text that a zero ends, and spoils it.
 * `path` is for messages. */
#pragma once

#include <jansson.h>

#include "common/memory.h"

/* Faces in smoothing groups get normals. */
bool obj_sanitise(const char *path, struct bytes *file, struct error *error);

/* assimp drops or misreads a map's options, so they are taken out. `materials` gets an object for each material, with
 * the "folder" that is given here, and an object of options for each of its maps, by assimp's number for their type.
 * An option's key has no dash, and its value is a list of numbers, or a word. */
bool mtl_sanitise(const char *path, const char *folder, struct bytes *file, json_t *materials, struct error *error);
