/* Reads and changes archives directly through HDF5, keeping their checksums valid. */
#pragma once

#include <hdf5.h>

#include "tests/bake/small_scene.h"

/* Every layer, probes, and samples that end inside a pass. */
#define RICH_KEYS                                                 \
    "samples: 20\nlayers: [directional, shadowmask, occlusion]\n" \
    "probes: {positions: [[0, 0.5, 0.5], [-0.5, 0.2, -0.5]]}\n"   \
    "lights: [{type: sun, intensity: 3, direction: [0, -1, 0], mixed: true}]\n"

/* Writes bytes under a name in the test's folder, and returns the path. */
const char *copy_of(struct bytes bytes, const char *name);

/* The caller closes it. */
hid_t tamper_open(const char *path);
void tamper_set_attribute(const char *path, const char *name, hid_t type, const void *value);
void tamper_set_text(const char *path, const char *name, const char *value);

/* Removes the lightmaps, as in an archive that a killed bake leaves. */
void tamper_drop_lightmaps(const char *path);

/* These read an array as doubles, which last until the test ends, and write it back. */
double *tamper_read(hid_t file, const char *name, size_t *count);
void tamper_write(hid_t file, const char *name, const double *values);
