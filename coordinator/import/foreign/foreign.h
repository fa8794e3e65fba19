/* Converts OBJ, FBX and PLY files to glTF, through assimp. */
#pragma once

#include "coordinator/import/load/loader.h"

/* Decides by the path's extension. */
bool is_foreign(const char *path);

/* Replaces the file's bytes with a .glb of its scene. */
bool foreign_convert(struct loader *loader, struct bytes *file);
