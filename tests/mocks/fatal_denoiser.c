/* Stands in for Open Image Denoise, and kills the process that loads it, as running out of memory would. */
#include <signal.h>

__attribute__((constructor)) static void die(void)
{
    raise(SIGKILL);
}
