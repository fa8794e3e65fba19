/* Stands in for Open Image Denoise, and kills the process that loads it, as running out of memory would. It first waits
 * for the file FATAL_DENOISER_AWAITS, if that is set. */
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

__attribute__((constructor)) static void die(void)
{
    const char *path = getenv("FATAL_DENOISER_AWAITS");
    while (path && access(path, F_OK) != 0)
        usleep(10000);
    raise(SIGKILL);
}
