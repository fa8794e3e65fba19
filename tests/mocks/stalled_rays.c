/* For LD_PRELOAD: while the file STALLED_RAYS_FILE exists, no shadow ray returns, so the stage that is running never
 * ends. The first ray to wait says so. */
#include <dlfcn.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

void rtcOccluded1(void *scene, void *second, void *third)
{
    static atomic_bool said;
    const char *path = getenv("STALLED_RAYS_FILE");
    for (; path && access(path, F_OK) == 0; usleep(10000))
        if (!atomic_exchange(&said, 1))
            fputs("a ray is stalled\n", stderr);
    ((void (*)(void *, void *, void *))dlsym(RTLD_NEXT, "rtcOccluded1"))(scene, second, third);
}
