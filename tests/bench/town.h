/* A town on rolling ground, of any size. No lightmapped mesh is used twice, so each of their triangles is unwrapped and
 * stored. */
#pragma once

#include "common/error.h"

/* Writes a glTF scene of about so many lightmapped triangles, and gives their area in square metres. Instanced shrubs
 * add `foliage` triangles, and cover a third of the ground however many they are. */
bool town_save(const char *path, double triangles, double foliage, double *area, struct error *error);
