/* A multi-pass lease covers several passes, so that the coordinator of a large farm need not merge each of them. The
 * worker merges the passes and applies the stopping rule exactly as the coordinator would, so the bits are the same.
 * Each pass is traced as an ordinary lease for the texels that have not stopped yet. */
#pragma once

#include "common/lease.h"

/* The worker's state for such a lease. It is zeroed for an ordinary lease. */
struct multipass {
    struct lease_spec spec;         /* as the coordinator sent it */
    struct sums sums;               /* a row for each of the lease's texels */
    struct texel_outcome *outcomes; /* owned; one for each of the lease's texels */
    uint32_t *rows;                 /* owned; the row of each item of the current pass */
};

/* Rewrites a multi-pass lease as its first pass. An ordinary lease is left as it is, and gets a zeroed state. */
struct multipass multipass_begin(struct lease *lease, uint32_t layers);

/* Merges the answer to the current pass. Returns true if the lease has been rewritten as the next pass, and false if
 * it has its original spec again, with the final answer. */
bool multipass_advance(struct multipass *multipass, struct lease *lease);
void multipass_free(struct multipass *multipass);
