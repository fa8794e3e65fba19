#include "worker/lease_queue.h"

#include <assert.h>
#include <pthread.h>

#include "common/memory.h"
#include "common/multipass.h"

struct queued_lease {
    struct queued_lease *next;
    struct lease *lease;
    size_t item_answer_size;
    struct multipass multipass;
    uint32_t count, taken, finished; /* items of the current pass */
};

struct lease_queue {
    struct worker_options options;
    pthread_mutex_t lock;
    pthread_cond_t changed;
    struct queued_lease *first;
    struct error failure;
    bool closed;
};

struct lease_queue *lease_queue_create(const struct worker_options *options)
{
    struct lease_queue *queue = allocate(1, sizeof *queue);
    queue->options = *options;
    pthread_mutex_init(&queue->lock, NULL);
    pthread_cond_init(&queue->changed, NULL);
    return queue;
}

static struct queued_lease **link_to(struct lease_queue *queue, const struct queued_lease *queued)
{
    struct queued_lease **link = &queue->first;
    while (*link != queued)
        link = &(*link)->next;
    return link;
}

void lease_queue_add(struct lease_queue *queue, struct lease *lease, uint32_t layers)
{
    assert(lease->spec.item_count > 0); /* It would have no last chunk to send it back. */
    struct queued_lease *queued = allocate(1, sizeof *queued);
    *queued = (struct queued_lease){.lease = lease, .count = lease->spec.item_count};
    queued->multipass = multipass_begin(lease, layers);
    struct lease_spec one_item = lease->spec;
    one_item.item_count = 1;
    queued->item_answer_size = lease_answer_size(&one_item, layers);
    lease->answer = reallocate(lease->answer, lease->spec.item_count, queued->item_answer_size);
    lease->rays = (struct ray_counts){0};

    pthread_mutex_lock(&queue->lock);
    *link_to(queue, NULL) = queued;
    pthread_cond_broadcast(&queue->changed);
    pthread_mutex_unlock(&queue->lock);
}

static struct queued_lease *first_untaken(const struct lease_queue *queue)
{
    struct queued_lease *queued = queue->closed ? NULL : queue->first;
    while (queued && queued->taken == queued->count)
        queued = queued->next;
    return queued;
}

/* The remaining items are divided evenly, so that the last chunk is not a small remainder. */
static struct lease_chunk cut_chunk(struct queued_lease *queued, struct chunk_size limit)
{
    const struct lease *lease = queued->lease;
    uint32_t most = lease->spec.kind == LEASE_CULLING ? limit.paths : limit.paths / lease->spec.sample_count;
    most = most < 1 ? 1 : most < limit.items ? most : limit.items;
    uint32_t left = queued->count - queued->taken, chunks = (left - 1) / most + 1;
    struct lease_chunk chunk = {queued, lease->spec, lease->items + queued->taken,
                                (char *)lease->answer + queued->taken * queued->item_answer_size};
    chunk.spec.item_count = (left - 1) / chunks + 1;
    queued->taken += chunk.spec.item_count;
    return chunk;
}

bool lease_queue_take(struct lease_queue *queue, const struct chunk_size *limit, bool wait, struct lease_chunk *chunk)
{
    pthread_mutex_lock(&queue->lock);
    struct queued_lease *queued;
    while (!(queued = first_untaken(queue)) && wait && !queue->closed)
        pthread_cond_wait(&queue->changed, &queue->lock);
    if (queued)
        *chunk = cut_chunk(queued, *limit);
    pthread_mutex_unlock(&queue->lock);
    return queued != NULL;
}

static void free_queued_lease(struct queued_lease *queued)
{
    multipass_free(&queued->multipass);
    free(queued);
}

/* A multi-pass lease keeps its place in the queue for its next pass. */
static void end_pass(struct lease_queue *queue, struct queued_lease *queued, const struct error *failure)
{
    struct lease *lease = queued->lease;
    bool goes_on = !failure && multipass_advance(&queued->multipass, lease);
    pthread_mutex_lock(&queue->lock);
    if (goes_on) {
        queued->count = lease->spec.item_count;
        queued->taken = queued->finished = 0;
        pthread_cond_broadcast(&queue->changed);
    } else {
        *link_to(queue, queued) = queued->next;
    }
    pthread_mutex_unlock(&queue->lock);

    if (!goes_on) {
        free_queued_lease(queued);
        queue->options.answered(queue->options.context, lease, failure);
    }
}

void lease_queue_finish(struct lease_queue *queue, const struct lease_chunk *chunk, struct ray_counts rays)
{
    struct queued_lease *queued = chunk->queued;
    struct lease *lease = queued->lease;
    pthread_mutex_lock(&queue->lock);
    lease->rays.closest += rays.closest;
    lease->rays.shadow += rays.shadow;
    lease->rays.cache_hits += rays.cache_hits;
    lease->rays.steps += rays.steps;
    queued->finished += chunk->spec.item_count;
    assert(queued->finished <= queued->taken && queued->taken <= queued->count);
    bool ended = queued->finished == queued->count && !queue->closed;
    const struct error *failure = queue->failure.fault ? &queue->failure : NULL;
    pthread_mutex_unlock(&queue->lock);
    if (ended)
        end_pass(queue, queued, failure);
}

void lease_queue_fail(struct lease_queue *queue, const struct error *failure)
{
    pthread_mutex_lock(&queue->lock);
    if (!queue->failure.fault)
        queue->failure = *failure;
    pthread_mutex_unlock(&queue->lock);
}

bool lease_queue_has_failed(struct lease_queue *queue)
{
    pthread_mutex_lock(&queue->lock);
    bool failed = queue->failure.fault;
    pthread_mutex_unlock(&queue->lock);
    return failed;
}

void lease_queue_close(struct lease_queue *queue)
{
    pthread_mutex_lock(&queue->lock);
    queue->closed = true;
    pthread_cond_broadcast(&queue->changed);
    pthread_mutex_unlock(&queue->lock);
}

void lease_queue_reopen(struct lease_queue *queue)
{
    pthread_mutex_lock(&queue->lock);
    assert(queue->closed && !queue->first);
    queue->closed = false;
    pthread_mutex_unlock(&queue->lock);
}

void lease_queue_destroy(struct lease_queue *queue)
{
    while (queue->first) {
        struct queued_lease *queued = queue->first;
        queue->first = queued->next;
        lease_destroy(queued->lease);
        free_queued_lease(queued);
    }
    pthread_mutex_destroy(&queue->lock);
    pthread_cond_destroy(&queue->changed);
    free(queue);
}
