/* A sparse Cholesky solver for a mesh's Laplacian, which has a row for each point and an entry for each edge. */
#pragma once

#include "common/plane.h"

/* An edge adds `weight` times the squared difference of its two unknowns to the energy. */
struct weighted_edge {
    uint32_t ends[2];
    double weight;
};

/* The factors L D L', with L in compressed columns. Rows are in the order of elimination, and all arrays are
 * owned. */
struct cholesky {
    uint32_t count;
    uint32_t *order;  /* for each row, its unknown */
    uint32_t *starts; /* of each column in `rows` and `values`, and then the end of the last */
    uint32_t *rows;
    double *values, *diagonal;
};

/* The edges must connect all the unknowns. `ordering_hints` are rough positions of the unknowns, from which the
 * elimination order is chosen. */
struct cholesky cholesky_create(const struct weighted_edge *edges, uint32_t edge_count, const vec3 *ordering_hints,
                                uint32_t count);

/* Replaces a right-hand side, which must sum to zero, with the solution. One unknown is pinned to the origin. */
void cholesky_solve(const struct cholesky *factors, point *values);
void cholesky_free(struct cholesky *factors);
