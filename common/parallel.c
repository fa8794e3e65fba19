#include "common/parallel.h"

#include <fenv.h>
#include <sched.h>
#include <stdatomic.h>

struct loop {
    size_t count, grain;
    atomic_size_t next;
    void (*body)(void *context, size_t first, size_t end);
    void *context;

    /* The caller's, which its helpers take on: */
    cpu_set_t processors;
    fenv_t rounding;

    struct loop *later; /* of those with vacancies */
    size_t vacancies, helping;
};

/* Helpers last as long as the process: a GPU's feeder runs hundreds of short loops a second. */
static struct {
    pthread_mutex_t lock;
    pthread_cond_t posted, left;
    struct loop *vacant;
    size_t count;
} helpers = {PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER, PTHREAD_COND_INITIALIZER, NULL, 0};

static atomic_uint chosen_threads;
static _Thread_local bool inside_loop;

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

static void take_runs(struct loop *loop)
{
    size_t first;
    while ((first = atomic_fetch_add(&loop->next, loop->grain)) < loop->count)
        loop->body(loop->context, first, loop->count - first < loop->grain ? loop->count : first + loop->grain);
}

/* Under the lock. */
static void withdraw(const struct loop *loop)
{
    struct loop **link = &helpers.vacant;
    while (*link && *link != loop)
        link = &(*link)->later;
    if (*link)
        *link = loop->later;
}

static struct loop *join_a_loop(void)
{
    pthread_mutex_lock(&helpers.lock);
    while (!helpers.vacant)
        pthread_cond_wait(&helpers.posted, &helpers.lock);
    struct loop *loop = helpers.vacant;
    loop->helping++;
    if (--loop->vacancies == 0)
        withdraw(loop);
    pthread_mutex_unlock(&helpers.lock);
    return loop;
}

static void leave(struct loop *loop)
{
    pthread_mutex_lock(&helpers.lock);
    withdraw(loop);
    if (--loop->helping == 0)
        pthread_cond_broadcast(&helpers.left);
    pthread_mutex_unlock(&helpers.lock);
}

static void *help(void *unused)
{
    cpu_set_t processors = {0};
    inside_loop = true;
    for (struct loop *loop; (loop = join_a_loop()); leave(loop)) {
        if (!CPU_EQUAL(&processors, &loop->processors))
            sched_setaffinity(0, sizeof processors, &loop->processors);
        processors = loop->processors;
        fesetenv(&loop->rounding);
        take_runs(loop);
    }
    return unused;
}

static void post(struct loop *loop)
{
    sched_getaffinity(0, sizeof loop->processors, &loop->processors);
    fegetenv(&loop->rounding);
    pthread_mutex_lock(&helpers.lock);
    for (pthread_t thread; helpers.count < loop->vacancies && pthread_create(&thread, NULL, help, NULL) == 0;
         helpers.count++)
        pthread_detach(thread);
    loop->later = helpers.vacant;
    helpers.vacant = loop;
    pthread_mutex_unlock(&helpers.lock);
    pthread_cond_broadcast(&helpers.posted);
}

/* A helper that has not come by now is not waited for. */
static void await_helpers(struct loop *loop)
{
    pthread_mutex_lock(&helpers.lock);
    withdraw(loop);
    while (loop->helping)
        pthread_cond_wait(&helpers.left, &helpers.lock);
    pthread_mutex_unlock(&helpers.lock);
}

void parallel_for(size_t count, size_t grain, void (*body)(void *context, size_t first, size_t end), void *context)
{
    struct loop loop = {.count = count, .grain = grain, .body = body, .context = context};
    size_t runs = (count + grain - 1) / grain, threads = inside_loop ? 1 : parallel_threads();
    if (runs < 2 || threads < 2) {
        take_runs(&loop);
        return;
    }
    loop.vacancies = (runs < threads ? runs : threads) - 1;
    post(&loop);
    inside_loop = true;
    take_runs(&loop);
    inside_loop = false;
    await_helpers(&loop);
}

/* With one write: a read first would map the page of zeros, and fault a second time. */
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
