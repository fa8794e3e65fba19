/* A lease that runs on over several passes, so that a large farm's coordinator need not merge each of them.
 * The worker merges and judges as the coordinator would, and so comes to the same bits. It traces the course in
 * stages, each an ordinary lease for the texels that have not stopped yet. */
#pragma once

#include "common/lease.h"

/* A zeroed one is no course. */
struct multipass {
    struct lease_spec spec;         /* as they were given */
    struct sums sums;               /* a row for each of the lease's texels */
    struct texel_outcome *outcomes; /* owned: likewise */
    uint32_t *rows;                 /* owned: for each item of the stage in hand */
};

/* Makes the lease its own first stage. An ordinary lease stays as it is, and has no course. */
struct multipass multipass_begin(struct lease *lease, uint32_t layers);

/* Takes in the answer to a stage. If true, the lease is now the next; if false, it has its final terms and answer. */
bool multipass_advance(struct multipass *multipass, struct lease *lease);
void multipass_free(struct multipass *multipass);
