/* OBJ, FBX and PLY, which assimp reads. */
#pragma once

#include "coordinator/import/load/loader.h"

/* In the extras of a material that an OBJ uses: the name of the missing file that should describe it. */
#define EXTRA_MISSING "lightfarm_missing"

/* By the name's extension. */
bool is_foreign(const char *path);

/* Replaces the file's bytes with a .glb of its scene. */
bool foreign_convert(struct loader *loader, struct bytes *file);
