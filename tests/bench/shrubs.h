/* Foliage for benchmarks: one shrub with cut-out leaves, placed many times by GPU instancing. */
#pragma once

#include "jobs/sketch/sketch.h"

enum { SHRUB_TRIANGLES = 20000 };

/* Adds a node "shrubs", with no lightmap, that has a shrub on each of the places. Each is turned and scaled at random
 * about the given radius, and every other one is mirrored. */
void shrubs_add(struct sketch *sketch, const vec3 *places, size_t count, float radius);
