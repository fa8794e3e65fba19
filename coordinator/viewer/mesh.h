/* Packs the scene's triangles for the page to draw. page/scene.js reads the same layout. */
#pragma once

#include "coordinator/atlas/baked_scene.h"

enum { MOST_SHOWN_TRIANGLES = 10 * 1000 * 1000 };

/* The counts of draws, vertices and indices, then those three arrays. Every number has four bytes. */
struct bytes mesh_pack(const struct baked_scene *baked);
