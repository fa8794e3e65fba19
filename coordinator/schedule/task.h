/* A task is the coordinator's record of what a lease asks for. This also has the rules for a lease's size. */
#pragma once

#include "common/lease.h"
#include "coordinator/schedule/bucket_queue.h"

enum { ITEMS_GRAIN = 1 << 15 }; /* the fewest items that are worth waking a thread for */

enum task_purpose { TASK_TRACE, TASK_CALIBRATE, TASK_CULL, TASK_CACHE };

struct lease_task {
    enum task_purpose purpose;
    struct lease_spec spec;
    struct spans items;  /* owned; texels followed by probes, or the cells of the light cache */
    uint32_t level;      /* the level of all its items: a sample count, a view, or a phase of the light cache */
    uint32_t generation; /* of the set of views, for culling */
    float fullness;      /* its size over the size that was wanted, up to 1 */
};

/* The size of lease that suits a worker. Work is counted in paths. */
struct lease_size {
    double max_work, min_work;
    uint32_t least_items;
    double first_samples;      /* how many a texel's first lease needs to be worth its cost */
    double max_multipass_work; /* the limit for a multi-pass lease in which no texel stops */
    double share;              /* the most of the available work that a lease takes, unless under min_work */
    double farm_speed;         /* paths a second, of all workers together */
    bool alone;                /* it is the only worker */
    double seconds;            /* the time that a lease should take */
    uint32_t final_pass_items; /* how many items the worker holds the final pass of */
};

/* Finding a texel's place and sending its answer cost about as much as a few paths. */
static inline double item_work(uint32_t sample_count)
{
    return sample_count + 2.0;
}

static inline double lease_size_min_items(const struct lease_size *size, uint32_t sample_count)
{
    return fmax(ceil(size->min_work / item_work(sample_count)), fmax(size->least_items, 1));
}

/* Returns how many of the `available` items a lease should have. The first pass of a multi-pass lease must keep the
 * worker busy by itself. */
static inline uint32_t lease_size_items(const struct lease_size *size, uint32_t available,
                                        const struct lease_spec *spec)
{
    enum { MOST_ITEMS = 1 << 21 }; /* bounds the memory of an answer */
    double max_work = size->max_work / item_work(lease_end(spec) - spec->first_sample);
    double wanted = fmax(fmin(max_work, ceil(available * size->share)), lease_size_min_items(size, spec->sample_count));
    return (uint32_t)fmin(wanted, MOST_ITEMS);
}
