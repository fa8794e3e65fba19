/* Places the probes of `probes: auto` at the corners of an octree's cells. The cells are small near walls, ceilings and
 * objects, larger on open ground, and largest in empty space. A cell is split if and only if its centre is a probe, so
 * the positions alone give the tree again. */
#pragma once

#include "kernels/scene.h"

enum { PROBE_LATTICE_BITS = 21 }; /* of each coordinate of a corner, in the smallest cells */

static inline uint64_t probe_lattice_key(const uint32_t place[3])
{
    return ((uint64_t)place[2] << PROBE_LATTICE_BITS | place[1]) << PROBE_LATTICE_BITS | place[0];
}

/* Adds them to a scene that has its triangles. */
void place_probes(struct scene *scene);
