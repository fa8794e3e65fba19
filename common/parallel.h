/* Parallel loops on a shared thread pool, and asynchronous tasks. */
#pragma once

#include <pthread.h>
#include <stdbool.h>
#include <stddef.h>

/* Returns how many threads a loop uses. By default that is one for each processor that the process may run on. */
unsigned parallel_threads(void);
void parallel_set_threads(unsigned count);

/* Calls `body` for chunks [first, end) of at most `grain` items that cover [0, count), and returns when all are
 * done. The chunks do not depend on the number of threads. A nested loop gets the threads that are idle. */
void parallel_for(size_t count, size_t grain, void (*body)(void *context, size_t first, size_t end), void *context);

/* The pool's threads leave a loop between two chunks if a more urgent one wants them. So work that is not needed yet
 * fills the time in which the urgent work is serial. */
enum parallel_priority { PRIORITY_NORMAL, PRIORITY_LOW, PRIORITY_LOWEST };

/* Sets the priority of this thread's loops, and returns the earlier one. */
enum parallel_priority parallel_set_priority(enum parallel_priority priority);

/* Pre-faults the pages of this memory in parallel, without changing its contents. */
void parallel_touch(void *memory, size_t size);

/* Does what memcpy does. A copy into fresh memory is mostly page faults, which run in parallel too. */
void *parallel_copy(void *to, const void *from, size_t size);

/* A task on a thread of its own. If no thread can be started, async_start runs it before returning. A zeroed one has
 * ended. */
struct async_task {
    pthread_t thread;
    bool running;
};

struct async_task async_start(void *(*task)(void *context), void *context);
void async_wait(struct async_task *async);
