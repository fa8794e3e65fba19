/* Loops shared among threads. */
#pragma once

#include <pthread.h>
#include <stdbool.h>
#include <stddef.h>

/* How many threads a loop uses: all the processors that the process may run on, until it is set. */
unsigned parallel_threads(void);
void parallel_set_threads(unsigned count);

/* Calls `body` for runs [first, end) of at most `grain` items that cover [0, count), and returns when all are done.
 * The runs do not depend on the number of threads. A loop inside a loop runs on its caller's thread. */
void parallel_for(size_t count, size_t grain, void (*body)(void *context, size_t first, size_t end), void *context);

/* Makes the system give this memory its pages now, and on all threads. What it holds stays. */
void parallel_touch(void *memory, size_t size);

/* A task that runs beside its caller; or before it goes on, if no thread can be started. A zeroed one has ended. */
struct async_task {
    pthread_t thread;
    bool running;
};

struct async_task async_start(void *(*task)(void *context), void *context);
void async_wait(struct async_task *async);
