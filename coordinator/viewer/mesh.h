/* Packs the scene's triangles for the page to draw. page/scene.js reads the same layout. */
#pragma once

#include "coordinator/atlas/baked_scene.h"

enum { MOST_SHOWN_TRIANGLES = 10 * 1000 * 1000, MOST_INSTANCED_TRIANGLES = 2 * MOST_SHOWN_TRIANGLES };

/* The counts of draws, vertices, indices and instances, then those four arrays. Every number has four bytes. */
struct bytes mesh_pack(const struct baked_scene *baked);
