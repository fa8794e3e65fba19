/* The texels and probes of a lease, in the form that the kernels read. */
#pragma once

#include "kernels/texel.h"

/* One texel or probe. */
struct ALIGNED(16) batch_item {
    uint32_t seed;
    uint32_t first;          /* its first fragment; for a probe, its index */
    uint32_t fragment_count; /* 0 for a probe */
    uint16_t sites;          /* as in struct texel_validity */
    uint8_t lift;            /* as in struct texel_validity */
    uint8_t modes;           /* for the two functions below, since OpenCL C has no bit-fields */
};

/* Light subsampling: only one path in 2^halvings samples direct light at its first vertex. It is 0 unless the lease is
 * of one whole pass, and not the first. */
INLINE uint32_t item_light_halvings(struct batch_item item)
{
    return item.modes >> 1;
}

/* As VALIDITY_OVER_DECAL. */
INLINE bool item_is_over_decal(struct batch_item item)
{
    return item.modes & 1;
}

INLINE uint32_t item_seed(uint32_t job_seed, uint32_t index, bool probe)
{
    return hash_pair(hash(2 * job_seed + probe), index);
}
