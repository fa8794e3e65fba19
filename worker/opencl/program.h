/* Compiles the kernels, or takes them from the user's cache. */
#pragma once

#include "worker/opencl/device.h"

/* Returns a program that the caller releases, or NULL on failure. */
cl_program program_build(const struct device *device, cl_context context, const char *flags, struct error *error);

/* Whether the cache lacks this program, and can be given it. */
bool program_cache_lacks(const struct device *device, const char *flags);
