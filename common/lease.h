/* A lease is the unit of work that the coordinator hands to a worker. Its answer depends on the job alone, so
 * handing one out twice is harmless. */
#pragma once

#include <stddef.h>

#include "common/stopping.h"
#include "kernels/ray.h"
#include "kernels/terms.h"
#include "kernels/texel.h"

enum lease_kind {
    LEASE_TEXELS,  /* answered by a row of sums for each item */
    LEASE_PROBES,  /* answered in the same way */
    LEASE_CULLING, /* answered by a byte for each texel: 1 if the view sees it */
};

/* A texel or probe to sample. A probe has only an index. */
struct lease_item {
    uint32_t index;
    uint16_t sites; /* as in struct texel_validity */
    uint8_t lift;   /* as in struct texel_validity */
    uint8_t buried : 1;
    uint8_t over_decal : 1;
    uint8_t light_halvings : 6; /* as item_light_halvings gives it */
};

_Static_assert(sizeof(struct lease_item) == 8, "a lease's items are most of what a worker receives");

/* The state in which a multi-pass lease left a texel. */
struct texel_outcome {
    uint32_t samples;
    uint32_t samples_left; /* as stopping_samples_left gives them */
};

struct ray_counts {
    uint64_t closest, shadow, cache_hits;
    uint64_t steps; /* nodes and triangles tested for the shadow rays of paths' first points; Embree hides its own */
};

/* What a lease asks for. Its samples are one whole pass, the start of one pass, or the whole passes that make up the
 * first 2^n samples, up to LARGEST_PASS. Several passes are answered as one sum, with exactly the bits that adding
 * their answers in order would give. The start of a pass is answered without a variance. */
struct lease_spec {
    uint64_t id;
    uint32_t kind;
    uint32_t item_count;
    uint32_t first_sample, sample_count;
    struct view view; /* for culling, relative to the scene's origin */

    /* If this is not 0, the lease is multi-pass (see common/multipass.h): texels go on to this sample count, which
     * is the end of a later pass, unless the stopping rule ends them sooner. */
    uint32_t multipass_end;
    struct stopping_rule stopping;
};

struct lease {
    struct lease_spec spec;
    struct lease_item *items; /* owned; sorted by index; lease_items_size bytes; overwritten in a multi-pass lease */

    /* Filled in by the worker: */
    void *answer; /* owned; lease_answer_size bytes */
    struct ray_counts rays;
};

/* Returns the largest sample count that an item can have after the lease. */
static inline uint32_t lease_end(const struct lease_spec *spec)
{
    return spec->multipass_end ? spec->multipass_end : spec->first_sample + spec->sample_count;
}

/* Whether the items are followed by a row for each, with the sums of its whole passes so far. */
static inline bool lease_carries_sums(const struct lease_spec *spec)
{
    return spec->multipass_end && spec->first_sample;
}

static inline struct lease_item lease_item_of_texel(uint32_t index, struct texel_validity validity)
{
    return (struct lease_item){index, validity.sites, validity.lift, .buried = (validity.flags & VALIDITY_BURIED) != 0,
                               .over_decal = (validity.flags & VALIDITY_OVER_DECAL) != 0};
}

size_t lease_items_size(const struct lease_spec *spec, uint32_t layers);

/* The answer to a multi-pass lease is the texels' new sums, which replace those that it carried, followed by their
 * outcomes. */
size_t lease_answer_size(const struct lease_spec *spec, uint32_t layers);

/* Frees the lease itself too. */
void lease_destroy(struct lease *lease);
