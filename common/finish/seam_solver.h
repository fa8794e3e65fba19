/* Solves for the texels along a set of seams. This minimises the squared differences between lookups at points along
 * them (Iwanicki 2013), with the simultaneous iterative reconstruction technique (SIRT). Started from the baked light,
 * that converges towards the solution nearest to it. Each texel is clamped close to the range of the values round it,
 * so nothing rings or goes negative. */
#pragma once

#include "common/finish/planes.h"

enum { SEAM_TAPS = 8 };

/* One equation: at a point on a seam, the bilinear lookups of the two sides, of four texels each, should be
 * equal. */
struct seam_constraint {
    uint32_t texels[SEAM_TAPS]; /* row-major, on the side's page */
    float weights[SEAM_TAPS];   /* those of the second side are negative */
    uint32_t pages[2];
    float length; /* the length of seam that it represents, in texels */
};

/* Adjusts every plane of the pages. The constraints are overwritten. The result is the same on any threads. */
void seam_solve(struct seam_constraint *constraints, size_t count, const struct planes *pages);
