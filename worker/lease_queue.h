/* The leases that a worker holds. Its threads and devices take them a chunk at a time, in order. */
#pragma once

#include "worker/worker.h"

struct lease_queue;
struct queued_lease;

/* A run of a lease's items. */
struct lease_chunk {
    struct queued_lease *queued;
    struct lease_spec spec; /* with the chunk's own item count */
    const struct lease_item *items;
    void *answer; /* its part of the lease's */
};

struct chunk_size {
    uint32_t paths, items; /* at most, but never less than one item */
};

struct lease_queue *lease_queue_create(const struct worker_options *options);
void lease_queue_add(struct lease_queue *queue, struct lease *lease, uint32_t layers);

/* Returns false if there is no work. With `wait` it waits for some, and returns false only once the queue is closed.
 * The limit is read after the wait, since a load may change it meanwhile. */
bool lease_queue_take(struct lease_queue *queue, const struct chunk_size *limit, bool wait, struct lease_chunk *chunk);

/* Finishing a lease's last chunk sends the lease back, or begins the next pass of a multi-pass lease. */
void lease_queue_finish(struct lease_queue *queue, const struct lease_chunk *chunk, struct ray_counts rays);

/* Every lease that goes back from now on goes with this failure. */
void lease_queue_fail(struct lease_queue *queue, const struct error *failure);
bool lease_queue_has_failed(struct lease_queue *queue);

/* After this no chunk is handed out, and no lease goes back. */
void lease_queue_close(struct lease_queue *queue);

/* Opens a closed queue again. It must hold no lease. */
void lease_queue_reopen(struct lease_queue *queue);

/* Destroys the leases that it still holds. */
void lease_queue_destroy(struct lease_queue *queue);
