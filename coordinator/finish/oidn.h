/* Open Image Denoise 2, loaded at run time. */
#pragma once

#include "common/error.h"
#include "kernels/vector.h"

struct oidn;

/* On the CPU, so that results repeat. NULL if it is not installed or cannot run here, which is blamed on the input. */
struct oidn *oidn_open(struct error *error);
void oidn_close(struct oidn *oidn);

/* Its lightmap filter, on an image whose values are about 1. */
bool oidn_filter(struct oidn *oidn, vec3 *noisy, vec3 *clean, int width, int height, struct error *error);
