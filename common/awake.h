/* A clock for timeouts that skips any time in which the process was suspended. After Ctrl-Z or a batch system's
 * suspension, other ranks must not be taken for dead merely because this one was not listening. */
#pragma once

#include "common/clock.h"

struct awake_clock {
    double seconds, last_read;
};

/* Call this more than once a second, since any longer gap counts as one second. */
static inline double awake_seconds(struct awake_clock *clock)
{
    double now = clock_seconds(), passed = clock->last_read ? now - clock->last_read : 0;
    clock->last_read = now;
    return clock->seconds += passed < 1 ? passed : 1;
}
