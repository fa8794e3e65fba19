/* The coordinator's record of what a lease asks for. */
#pragma once

#include "common/lease.h"
#include "coordinator/schedule/bucket_queue.h"

enum { ITEMS_GRAIN = 1 << 15 }; /* that repay waking a thread, for a few steps each */

enum task_purpose { TASK_TRACE, TASK_CALIBRATE, TASK_CULL };

struct lease_task {
    enum task_purpose purpose;
    struct lease_spec spec;
    struct spans items;  /* owned; probes are numbered after the texels */
    uint32_t level;      /* that all its items were at: a count of samples, or the number of a view */
    uint32_t generation; /* which set of views that was */
    float fullness;      /* up to 1: how much of what was asked for there was to give */
};

/* What a worker would like. Work is counted in paths. */
struct lease_size {
    double max_work, min_work;
    uint32_t least_items;
    double max_multipass_work; /* of a course, if none of its texels stops */
    double share;              /* of the work at hand, that one lease should not exceed unless it is under `least` */
    double farm_speed;         /* of all workers together, a second */
    bool alone;                /* it is the whole farm */
    double seconds;            /* that a lease should take */
    uint32_t final_pass_items; /* items whose last pass the worker holds */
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

/* How many of so many items a lease should have. The first stage of a course must fill the worker by itself. */
static inline uint32_t lease_size_items(const struct lease_size *size, uint32_t available,
                                        const struct lease_spec *spec)
{
    enum { MOST_ITEMS = 1 << 21 }; /* bounds the memory of an answer */
    double max_work = size->max_work / item_work(lease_end(spec) - spec->first_sample);
    double wanted = fmax(fmin(max_work, ceil(available * size->share)), lease_size_min_items(size, spec->sample_count));
    return (uint32_t)fmin(wanted, MOST_ITEMS);
}
