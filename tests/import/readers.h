/* Feeds any bytes to a reader, for both the fuzzers and the suite. Each function returns false unless the reader
 * either refuses with a message or gives a result that the later stages can trust. */
#pragma once

#include "coordinator/import/flat/flatten.h"

bool feed_job(struct bytes text);
bool feed_gltf(struct bytes file);
bool feed_ies(struct bytes text);

/* Indices are in range, numbers finite, and albedos within [0, 1]. */
bool scene_is_sound(const struct scene *scene);
