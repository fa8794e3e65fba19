/* For LD_PRELOAD: no shadow ray returns, so the first stage that traces one never ends. The first ray says so. */
#include <stdatomic.h>
#include <stdio.h>
#include <unistd.h>

void rtcOccluded1(void)
{
    static atomic_bool said;
    if (!atomic_exchange(&said, 1))
        fputs("a ray is stalled\n", stderr);
    for (;;)
        pause();
}
