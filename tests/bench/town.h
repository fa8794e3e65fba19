/* A town on rolling ground, of any size. No mesh is used twice, so every triangle is unwrapped and stored. */
#pragma once

#include "common/error.h"

/* Writes a glTF scene of about so many triangles, and gives its area in square metres. */
bool town_save(const char *path, double triangles, double *area, struct error *error);
