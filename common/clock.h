/* Monotonic time and sleeping, in seconds. */
#pragma once

#include <time.h>

/* Returns the seconds since an arbitrary start. It never runs backwards. */
static inline double clock_seconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

static inline struct timespec timespec_of(double seconds)
{
    return (struct timespec){(time_t)seconds, (long)(1e9 * (seconds - (double)(time_t)seconds))};
}

static inline void sleep_seconds(double seconds)
{
    struct timespec span = timespec_of(seconds);
    nanosleep(&span, NULL);
}
