/* The leases that a worker holds. Its threads and devices take them a portion at a time, in order. */
#pragma once

#include "worker/worker.h"

struct inbox;
struct ticket;

/* A run of a lease's items. */
struct portion {
    struct ticket *ticket;
    struct lease_terms terms; /* with the portion's own item count */
    const struct lease_item *items;
    void *answer; /* its part of the lease's */
};

struct portion_size {
    uint32_t paths, items; /* at most, but never less than one item */
};

struct inbox *inbox_create(const struct worker_options *options);
void inbox_add(struct inbox *inbox, struct lease *lease, uint32_t layers);

/* False if there is no work: at once, or with `wait` only when the inbox is closed. */
bool inbox_take(struct inbox *inbox, struct portion_size limit, bool wait, struct portion *portion);

/* The last portion of a lease sends it back, or begins the next stage of its course. */
void inbox_finish(struct inbox *inbox, const struct portion *portion, struct ray_counts rays);

/* Every lease that goes back from now on goes with this failure. */
void inbox_fail(struct inbox *inbox, const struct error *failure);
bool inbox_has_failed(struct inbox *inbox);

/* No more is taken, and nothing goes back. */
void inbox_close(struct inbox *inbox);
void inbox_destroy(struct inbox *inbox);
