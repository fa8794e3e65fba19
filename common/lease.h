/* The unit of work. Its answer is a function of the job alone, so handing one out twice is harmless. */
#pragma once

#include <stddef.h>

#include "kernels/ray.h"
#include "kernels/terms.h"
#include "kernels/texel.h"

enum lease_kind {
    LEASE_TEXELS,  /* answered by a row of terms for each item */
    LEASE_PROBES,  /* likewise */
    LEASE_CULLING, /* answered by a byte for each texel: 1 if the view sees it */
};

struct lease_item {
    uint32_t index;         /* of a texel or probe */
    struct footing footing; /* of a texel */
};

struct ray_counts {
    uint64_t closest, shadow, cache_hits;
    uint64_t steps; /* nodes and triangles tested for the shadow rays of paths' first points; Embree hides its own */
};

/* The samples are one pass, or the start of one, or the whole passes that make up the first 2^n samples, at most
 * LARGEST_PASS. Those are answered as one sum, with the very bits that adding their answers in order gives.
 * The start of a pass is answered with no variance. */
struct lease_terms {
    uint64_t id;
    uint32_t kind;
    uint32_t item_count;
    uint32_t first_sample, sample_count;
    struct view view; /* for culling, relative to the scene's origin */
};

struct lease {
    struct lease_terms terms;
    struct lease_item *items; /* owned; by rising index */

    /* Filled in by the worker: */
    void *answer; /* owned; lease_answer_size bytes */
    struct ray_counts rays;
};

size_t lease_answer_size(const struct lease_terms *terms, uint32_t layers);

/* Frees the lease itself too. */
void lease_destroy(struct lease *lease);
