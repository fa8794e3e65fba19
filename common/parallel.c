#include "common/parallel.h"

#include <assert.h>
#include <fenv.h>
#include <sched.h>
#include <stdatomic.h>
#include <string.h>

struct parallel_loop {
    size_t count, grain;
    atomic_size_t next;
    void (*body)(void *context, size_t first, size_t end);
    void *context;
    enum parallel_priority priority;

    /* Helper threads adopt the caller's affinity and floating-point environment. */
    cpu_set_t processors;
    fenv_t rounding;

    struct parallel_loop *next_open; /* in the list of loops that can take more helpers */
    size_t open_slots, active_helpers;
};

/* The pool's threads last as long as the process, because a GPU's submit thread runs hundreds of short loops a
 * second. */
static struct {
    pthread_mutex_t lock;
    pthread_cond_t posted, left;
    struct parallel_loop *open_loops; /* the most urgent first */
    atomic_int first_priority;        /* that one's, which may be read without the lock */
    size_t count;
} helpers = {PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER, PTHREAD_COND_INITIALIZER, NULL, 0, 0};

static atomic_uint chosen_threads;
static _Thread_local bool inside_loop;
static _Thread_local enum parallel_priority own_priority;

unsigned parallel_threads(void)
{
    cpu_set_t allowed;
    if (chosen_threads)
        return chosen_threads;
    return sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed) : 1;
}

void parallel_set_threads(unsigned count)
{
    chosen_threads = count;
}

enum parallel_priority parallel_set_priority(enum parallel_priority priority)
{
    enum parallel_priority earlier = own_priority;
    own_priority = priority;
    return earlier;
}

/* Returns false if no chunk was left. */
static bool run_chunk(struct parallel_loop *loop)
{
    size_t first = atomic_fetch_add(&loop->next, loop->grain);
    if (first < loop->count)
        loop->body(loop->context, first, loop->count - first < loop->grain ? loop->count : first + loop->grain);
    return first < loop->count;
}

static void run_chunks(struct parallel_loop *loop)
{
    while (run_chunk(loop))
        continue;
}

/* The callers of the next three functions hold the lock. */
static void note_first_priority(void)
{
    helpers.first_priority = helpers.open_loops ? (int)helpers.open_loops->priority : PRIORITY_LOWEST;
}

/* Adds a loop to the open list, before those of its own priority or after them. */
static void open_loop(struct parallel_loop *loop, bool after)
{
    struct parallel_loop **link = &helpers.open_loops;
    while (*link && (*link)->priority < loop->priority + after)
        link = &(*link)->next_open;
    loop->next_open = *link;
    *link = loop;
    note_first_priority();
}

static void close_loop(const struct parallel_loop *loop)
{
    struct parallel_loop **link = &helpers.open_loops;
    while (*link && *link != loop)
        link = &(*link)->next_open;
    if (*link)
        *link = loop->next_open;
    note_first_priority();
}

static struct parallel_loop *join_a_loop(void)
{
    pthread_mutex_lock(&helpers.lock);
    while (!helpers.open_loops)
        pthread_cond_wait(&helpers.posted, &helpers.lock);
    struct parallel_loop *loop = helpers.open_loops;
    loop->active_helpers++;
    if (--loop->open_slots == 0)
        close_loop(loop);
    pthread_mutex_unlock(&helpers.lock);
    return loop;
}

/* A loop that still has chunks gets its helper's slot back. */
static void leave(struct parallel_loop *loop)
{
    pthread_mutex_lock(&helpers.lock);
    assert(loop->active_helpers > 0);
    if (loop->next >= loop->count)
        close_loop(loop);
    else if (loop->open_slots++ == 0)
        open_loop(loop, true);
    if (--loop->active_helpers == 0)
        pthread_cond_broadcast(&helpers.left);
    pthread_mutex_unlock(&helpers.lock);
}

static void *run_helper(void *unused)
{
    cpu_set_t processors = {0};
    inside_loop = true;
    for (struct parallel_loop *loop; (loop = join_a_loop()); leave(loop)) {
        if (!CPU_EQUAL(&processors, &loop->processors))
            sched_setaffinity(0, sizeof processors, &loop->processors);
        processors = loop->processors;
        fesetenv(&loop->rounding);
        own_priority = loop->priority;
        while (run_chunk(loop) && helpers.first_priority >= (int)loop->priority)
            continue;
    }
    return unused;
}

static void post(struct parallel_loop *loop)
{
    sched_getaffinity(0, sizeof loop->processors, &loop->processors);
    fegetenv(&loop->rounding);
    pthread_mutex_lock(&helpers.lock);
    for (pthread_t thread;
         !inside_loop && helpers.count < loop->open_slots && pthread_create(&thread, NULL, run_helper, NULL) == 0;
         helpers.count++)
        pthread_detach(thread);
    open_loop(loop, inside_loop); /* A helper is of more use to the outer loop, for as long as that has work. */
    pthread_mutex_unlock(&helpers.lock);
    pthread_cond_broadcast(&helpers.posted);
}

/* Waits only for the helpers that have already joined the loop. */
static void await_helpers(struct parallel_loop *loop)
{
    pthread_mutex_lock(&helpers.lock);
    close_loop(loop);
    while (loop->active_helpers)
        pthread_cond_wait(&helpers.left, &helpers.lock);
    pthread_mutex_unlock(&helpers.lock);
}

void parallel_for(size_t count, size_t grain, void (*body)(void *context, size_t first, size_t end), void *context)
{
    assert(grain > 0);
    struct parallel_loop loop = {
        .count = count, .grain = grain, .body = body, .context = context, .priority = own_priority};
    size_t chunks = (count + grain - 1) / grain, threads = chunks < 2 ? 1 : parallel_threads();
    if (threads < 2) {
        run_chunks(&loop);
        return;
    }
    loop.open_slots = (chunks < threads ? chunks : threads) - 1;
    post(&loop);
    bool nested = inside_loop;
    inside_loop = true;
    run_chunks(&loop);
    inside_loop = nested;
    await_helpers(&loop);
}

/* An atomic add faults once, as a write. A plain read would first map the zero page, and then fault again. */
static void touch_pages(void *memory, size_t first, size_t end)
{
    enum { PAGE = 4096 };
    for (volatile char *byte = (char *)memory + first; byte < (char *)memory + end; byte += PAGE)
        __atomic_fetch_add(byte, 0, __ATOMIC_RELAXED);
}

void parallel_touch(void *memory, size_t size)
{
    parallel_for(size, 2 << 20, touch_pages, memory);
}

struct byte_copy {
    char *to;
    const char *from;
};

static void copy_bytes(void *context, size_t first, size_t end)
{
    const struct byte_copy *copy = context;
    memcpy(copy->to + first, copy->from + first, end - first);
}

void *parallel_copy(void *to, const void *from, size_t size)
{
    parallel_for(size, 2 << 20, copy_bytes, &(struct byte_copy){to, from});
    return to;
}

struct async_task async_start(void *(*task)(void *context), void *context)
{
    struct async_task async = {0};
    async.running = pthread_create(&async.thread, NULL, task, context) == 0;
    if (!async.running)
        task(context);
    return async;
}

void async_wait(struct async_task *async)
{
    if (async->running)
        pthread_join(async->thread, NULL);
    async->running = false;
}
