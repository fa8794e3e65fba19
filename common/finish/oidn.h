/* A thin wrapper round Open Image Denoise 2, which is loaded at run time. */
#pragma once

#include "common/error.h"
#include "kernels/vector.h"

struct oidn;

/* Opens the CPU device, whose results are repeatable. Returns NULL, with an input error, if the library is not
 * installed or cannot run here. */
struct oidn *oidn_open(struct error *error);
void oidn_close(struct oidn *oidn);

/* Runs the RTLightmap filter on an image whose values are about 1. */
bool oidn_filter(struct oidn *oidn, vec3 *noisy, vec3 *clean, int width, int height, struct error *error);
