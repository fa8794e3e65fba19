/* Watches the stages before and after tracing from a thread of its own. It shows which one is running, and answers a
 * stop signal that they would otherwise keep waiting. */
#pragma once

#include <pthread.h>
#include <semaphore.h>
#include <stdbool.h>

struct stage_monitor {
    /* Called on the monitor's thread, again and again, once a stop signal has waited for most of a second. It ends the
     * process if it can do so without losing light. */
    void (*abandon)(void *context);
    void *context;

    /* The monitor's own: */
    pthread_t thread;
    sem_t stop;
    bool running;
};

/* Set the first two fields and zero the rest. If `abandon` is NULL, it only shows progress. */
void stage_monitor_start(struct stage_monitor *monitor);
void stage_monitor_stop(struct stage_monitor *monitor);
