/* What a worker hands to the stages. */
#pragma once

#include "kernels/texel.h"

/* A texel or probe of a lease, as the stages need it. */
struct ALIGNED(16) batch_item {
    uint32_t seed;
    uint32_t first;          /* its first fragment; for a probe, its index */
    uint32_t fragment_count; /* 0 for a probe */
    uint16_t sites;          /* as in struct texel_validity */
    uint8_t lift;            /* as in struct texel_validity */

    /* Light subsampling: only one path in 2^light_halvings samples direct light at its first vertex. It is 0 unless the
     * lease is of one whole pass, and not the first. */
    uint8_t light_halvings;
};

INLINE uint32_t item_seed(uint32_t job_seed, uint32_t index, bool probe)
{
    return hash_pair(hash(2 * job_seed + probe), index);
}
