/* OBJ, FBX and PLY, which assimp reads. */
#pragma once

#include "coordinator/import/load/loader.h"

/* By the name's extension. */
bool is_foreign(const char *path);

/* Replaces the file's bytes with a .glb of its scene. */
bool foreign_convert(struct loader *loader, struct bytes *file);
