/* A clock for timeouts, which skips the time that the process was not running. After Ctrl-Z or a batch system's
 * suspension, the others have not been silent: nobody was listening. */
#pragma once

#include "common/clock.h"

struct awake_clock {
    double seconds, last_read;
};

/* Read it more than once a second. */
static inline double awake_seconds(struct awake_clock *clock)
{
    double now = clock_seconds(), passed = clock->last_read ? now - clock->last_read : 0;
    clock->last_read = now;
    return clock->seconds += passed < 1 ? passed : 1;
}
