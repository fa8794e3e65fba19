/* Solves the symmetric, positive definite systems of a flat mesh: a row for each point, an entry for each edge. */
#pragma once

#include "common/plane.h"

/* Adds `weight` times the squared difference of two unknowns to the energy. */
struct weighted_edge {
    uint32_t ends[2];
    double weight;
};

/* L D L', with L by columns. Rows are in the order of elimination. */
struct cholesky {
    uint32_t count;
    uint32_t *order;  /* for each row, its unknown; all owned */
    uint32_t *starts; /* of each column in the next two, and the end of the last */
    uint32_t *rows;
    double *values, *diagonal;
};

/* The springs connect all the unknowns. `guides` says roughly where each lies, which decides only the speed. */
struct cholesky cholesky_create(const struct weighted_edge *edges, uint32_t edge_count, const vec3 *ordering_hints,
                                uint32_t count);

/* Replaces forces, which add up to zero, with the places that balance them. One of those is the origin. */
void cholesky_solve(const struct cholesky *factors, point *values);
void cholesky_free(struct cholesky *factors);
