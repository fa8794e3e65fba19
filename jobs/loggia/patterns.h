/* The demo's textures, each a function from the unit square to an sRGB colour written 0xRRGGBB. */
#pragma once

#include "jobs/sketch/sketch.h"

typedef uint32_t pattern(vec2 place);
pattern floor_tiles, wall_tiles, paving, voussoirs, rose_window, foliage;

/* A material with a pattern for its texture. */
int patterned(struct sketch *sketch, struct sketch_material material, pattern *colour_at);
