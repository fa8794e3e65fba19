/* Feeds any bytes to a reader. Each is false if the reader breaks its promises: to refuse with a message, or to give
 * something that the later stages can trust. Fuzzers and the suite both use them. */
#pragma once

#include "coordinator/import/flat/flatten.h"

bool feed_job(struct bytes text);
bool feed_gltf(struct bytes file);
bool feed_ies(struct bytes text);

/* Indices are in range, numbers finite, and albedos within [0, 1]. */
bool scene_is_sound(const struct scene *scene);
