/* Memory for the filter's windows, which each thread reuses from chart to chart. A fresh window for each chart would
 * fault in several times the page's own memory. */
#pragma once

#include <pthread.h>

#include "common/finish/filter_features.h"

/* The batches of charts are filtered in the order of their largest windows. Each of the first batches has a slot of
 * its own size, which then fits any later one. A batch's turn is its place in that order. */
struct window_pool {
    void *memory; /* owned */
    size_t size;  /* in bytes */

    uint64_t *order; /* owned; for each turn, a sort key with the batch in its low half */
    size_t batch_count;
    size_t *slot_starts; /* owned; in bytes */
    size_t slot_count;

    pthread_mutex_t lock; /* It guards what follows. */
    pthread_cond_t released;
    void **free_slots; /* owned */
    size_t free_count;
};

struct window_pool *window_pool_create(const struct filter_features *features, int term_count);

/* `pool` may be NULL. */
void window_pool_destroy(struct window_pool *pool);

/* Calls `filter` for each batch in parallel, with memory that fits any of its windows and is not zeroed. */
void window_pool_run(struct window_pool *pool, void (*filter)(void *context, size_t batch, void *memory),
                     void *context);
