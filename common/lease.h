/* The unit of work. Its answer is a function of the job alone, so handing one out twice is harmless. */
#pragma once

#include <stddef.h>

#include "common/stopping.h"
#include "kernels/ray.h"
#include "kernels/terms.h"
#include "kernels/texel.h"

enum lease_kind {
    LEASE_TEXELS,  /* answered by a row of terms for each item */
    LEASE_PROBES,  /* likewise */
    LEASE_CULLING, /* answered by a byte for each texel: 1 if the view sees it */
};

/* A texel or probe to sample. A probe has only an index. */
struct lease_item {
    uint32_t index;
    uint16_t sites; /* as in struct texel_validity */
    uint8_t lift;   /* as in struct texel_validity */
    uint8_t buried : 1;
    uint8_t light_halvings : 7; /* as in struct batch_item */
};

_Static_assert(sizeof(struct lease_item) == 8, "a lease's items are most of what a worker receives");

/* How far a course took a texel. */
struct texel_outcome {
    uint32_t samples;
    uint32_t samples_left; /* as stopping_samples_left gives them */
};

struct ray_counts {
    uint64_t closest, shadow, cache_hits;
    uint64_t steps; /* nodes and triangles tested for the shadow rays of paths' first points; Embree hides its own */
};

/* The samples are one pass, or the start of one, or the whole passes that make up the first 2^n samples, at most
 * LARGEST_PASS. Those are answered as one sum, with the very bits that adding their answers in order gives.
 * The start of a pass is answered with no variance. */
struct lease_spec {
    uint64_t id;
    uint32_t kind;
    uint32_t item_count;
    uint32_t first_sample, sample_count;
    struct view view; /* for culling, relative to the scene's origin */

    /* If not 0, the end of a later pass: texels go on up to it unless they stop, as common/multipass.h describes. */
    uint32_t multipass_end;
    struct stopping_rule stopping;
};

struct lease {
    struct lease_spec spec;
    struct lease_item *items; /* owned; by rising index; lease_items_size bytes; spent by a course */

    /* Filled in by the worker: */
    void *answer; /* owned; lease_answer_size bytes */
    struct ray_counts rays;
};

/* The most samples that it leaves an item with. */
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
    return (struct lease_item){index, validity.sites, validity.lift, .buried = (validity.flags & VALIDITY_BURIED) != 0};
}

size_t lease_items_size(const struct lease_spec *spec, uint32_t layers);

/* A course is answered by the texels' new sums, in place of those that it brought, and then their outcomes. */
size_t lease_answer_size(const struct lease_spec *spec, uint32_t layers);

/* Frees the lease itself too. */
void lease_destroy(struct lease *lease);
