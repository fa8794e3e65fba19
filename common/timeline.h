/* A record of when each part of a bake ran on rank 0, and what it cost. The simulator replays it for any number of
 * hosts. It is a text file with a line for each event: the seconds since the command began, a name, and numbers. Any
 * thread may note an event. */
#pragma once

#include "common/parallel.h"

#define TIMELINE_VARIABLE "LIGHTFARM_TIMELINE" /* names the file; without it nothing is recorded */

/* Each has its name, and then its numbers in order. Times are in seconds, and sizes in bytes. */
#define TIMELINE_EVENTS(X)                                                                                           \
    X(EVENT_BEGIN, "begin")         /* ranks, threads */                                                             \
    X(EVENT_STAGE, "stage")         /* its number in TIMED_STAGES, 1 if its clock starts or 0 if it stops */         \
    X(EVENT_OPENED, "opened")       /* the worker has opened its device */                                           \
    X(EVENT_BROADCAST, "broadcast") /* message kind, size */                                                         \
    X(EVENT_LOADED, "loaded")       /* message kind, the time that the worker took to load it */                     \
    X(EVENT_FORK, "fork")           /* lane: work is given to it */                                                  \
    X(EVENT_DONE, "done")           /* lane, the time that the work took */                                          \
    X(EVENT_AWAIT, "await")         /* lane: the bake can go no further until that is idle */                        \
    X(EVENT_RESUME, "resume")       /* lane: the wait is over */                                                     \
    X(EVENT_OVERLAP, "overlap")     /* the next tasks would run beside the tracing, but for this recording */        \
    X(EVENT_TASKS, "tasks")         /* task kind, count, uses_all_threads, the time for making their shared state */ \
    X(EVENT_TASK, "task") /* number, the times for its input, run and store, its input's and result's size */        \
    X(EVENT_TASKS_END, "tasks_end")                                                                                  \
    X(EVENT_RUN, "run")         /* texels, samples, target error: leases may go out */                               \
    X(EVENT_RUN_END, "run_end") /* the worker's speed in paths a second, its depth, least_paths and least_items */   \
    X(EVENT_STOPPED, "stopped") /* samples, how many texels have from that up to twice as many */                    \
    X(EVENT_END, "end")         /* the time for building the occluders, which every rank spends */

#define TIMELINE_EVENT_VALUE(value, name) value,
enum timeline_event { TIMELINE_EVENTS(TIMELINE_EVENT_VALUE) TIMELINE_EVENT_COUNT };

extern const char *const timeline_event_names[TIMELINE_EVENT_COUNT];

/* A thread that works beside the bake's main line, at one piece of work after another. */
enum timeline_lane { LANE_GUIDE, LANE_CHARTS, LANE_DIAGNOSIS, LANE_SAVE, LANE_COUNT };

enum { MOST_EVENT_NUMBERS = 6 };

/* `start` is when the command began, by clock_seconds. A file that cannot be written is a warning. */
void timeline_open(double start);
void timeline_close(void);
bool timeline_is_open(void);

void timeline_note(enum timeline_event event, const double numbers[MOST_EVENT_NUMBERS]);

/* The numbers that are left out are 0. */
#define TIMELINE_NOTE(event, ...) timeline_note(event, (const double[MOST_EVENT_NUMBERS]){__VA_ARGS__})

/* Does what async_wait does, and notes the wait. */
void timeline_await(enum timeline_lane lane, struct async_task *work);
