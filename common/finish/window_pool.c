#include "common/finish/window_pool.h"

#include "common/finish/filter_window.h"
#include "common/grouping.h"
#include "common/parallel.h"
#include "common/scratch.h"

enum { SIZE_UNIT = 64 }; /* in bytes, so that a size fits in half a sort key */

static size_t largest_window(const struct filter_features *features, size_t batch, int term_count)
{
    size_t most = 0;
    for (size_t i = features->batch_starts[batch]; i < features->batch_starts[batch + 1]; i++) {
        size_t size = filter_window_size(features->chart_boxes[i].box, term_count);
        most = size > most ? size : most;
    }
    return most;
}

struct window_pool *window_pool_create(const struct filter_features *features, int term_count)
{
    size_t batches = features->batch_count, slots = batches < parallel_threads() ? batches : parallel_threads();
    struct window_pool *pool = allocate(1, sizeof *pool);
    *pool = (struct window_pool){.order = allocate(batches, sizeof *pool->order),
                                 .batch_count = batches,
                                 .slot_starts = allocate(slots, sizeof *pool->slot_starts),
                                 .slot_count = slots,
                                 .lock = PTHREAD_MUTEX_INITIALIZER,
                                 .released = PTHREAD_COND_INITIALIZER,
                                 .free_slots = allocate(slots, sizeof *pool->free_slots)};
    for (size_t batch = 0; batch < batches; batch++)
        pool->order[batch] = ~(uint64_t)(largest_window(features, batch, term_count) / SIZE_UNIT) << 32 | batch;
    qsort(pool->order, batches, sizeof *pool->order, compare_keys);
    for (size_t slot = 0; slot < slots; slot++) {
        pool->slot_starts[slot] = pool->size;
        pool->size += (largest_window(features, (uint32_t)pool->order[slot], term_count) / SIZE_UNIT + 1) * SIZE_UNIT;
    }
    pool->memory = scratch_allocate(pool->size, 1);
    return pool;
}

void window_pool_destroy(struct window_pool *pool)
{
    if (!pool)
        return;
    scratch_free(pool->memory);
    free(pool->order);
    free(pool->slot_starts);
    free(pool->free_slots);
    free(pool);
}

/* This waits only if the loop has more threads than there were when the pool was made. */
static void *take_free_slot(struct window_pool *pool)
{
    pthread_mutex_lock(&pool->lock);
    while (!pool->free_count)
        pthread_cond_wait(&pool->released, &pool->lock);
    void *slot = pool->free_slots[--pool->free_count];
    pthread_mutex_unlock(&pool->lock);
    return slot;
}

static void release_slot(struct window_pool *pool, void *slot)
{
    pthread_mutex_lock(&pool->lock);
    pool->free_slots[pool->free_count++] = slot;
    pthread_cond_signal(&pool->released);
    pthread_mutex_unlock(&pool->lock);
}

struct pool_run {
    struct window_pool *pool;
    void (*filter)(void *context, size_t batch, void *memory);
    void *context;
};

static void run_turns(void *context, size_t first, size_t end)
{
    const struct pool_run *run = context;
    struct window_pool *pool = run->pool;
    for (size_t turn = first; turn < end; turn++) {
        void *slot = turn < pool->slot_count ? (char *)pool->memory + pool->slot_starts[turn] : take_free_slot(pool);
        run->filter(run->context, (uint32_t)pool->order[turn], slot);
        release_slot(pool, slot);
    }
}

void window_pool_run(struct window_pool *pool, void (*filter)(void *context, size_t batch, void *memory), void *context)
{
    pool->free_count = 0;
    parallel_for(pool->batch_count, 1, run_turns, &(struct pool_run){pool, filter, context});
}
