#include "common/parallel.h"

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>

#include "common/memory.h"

struct loop {
    size_t count, grain;
    atomic_size_t next;
    void (*body)(void *context, size_t first, size_t end);
    void *context;
};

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

static void *take_runs(void *argument)
{
    struct loop *loop = argument;
    size_t first;
    while ((first = atomic_fetch_add(&loop->next, loop->grain)) < loop->count)
        loop->body(loop->context, first, loop->count - first < loop->grain ? loop->count : first + loop->grain);
    return NULL;
}

static void *help(void *loop)
{
    inside_loop = true;
    return take_runs(loop);
}

void parallel_for(size_t count, size_t grain, void (*body)(void *context, size_t first, size_t end), void *context)
{
    struct loop loop = {.count = count, .grain = grain, .body = body, .context = context};
    size_t runs = (count + grain - 1) / grain, wanted = inside_loop ? 1 : parallel_threads();
    if (runs < 2 || wanted < 2) {
        take_runs(&loop);
        return;
    }
    pthread_t *helpers = allocate(wanted, sizeof *helpers);
    size_t started = 0;
    while (started + 1 < wanted && started + 1 < runs && pthread_create(&helpers[started], NULL, help, &loop) == 0)
        started++;
    help(&loop);
    inside_loop = false;
    for (size_t i = 0; i < started; i++)
        pthread_join(helpers[i], NULL);
    free(helpers);
}
