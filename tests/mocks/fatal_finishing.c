/* For LD_PRELOAD: kills the process as it begins to finish the lightmaps, as running out of memory would. It first
 * waits for the file FATAL_FINISHING_AWAITS, if that is set. Standard error must be a file, and SCRATCH_FREE
 * must hold the offset and size of that function, as `nm -S` prints them. */
#include <dlfcn.h>
#include <fcntl.h>
#include <signal.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static bool has_begun_tracing(void)
{
    char log[4096] = "";
    int file = open("/proc/self/fd/2", O_RDONLY | O_CLOEXEC);
    bool said = read(file, log, sizeof log - 1) > 0 && strstr(log, "tracing ");
    close(file);
    return said;
}

static bool is_in_scratch_free(const void *address)
{
    Dl_info program;
    char *rest, *symbol = getenv("SCRATCH_FREE");
    if (!symbol)
        abort();
    size_t offset = strtoul(symbol, &rest, 16), size = strtoul(rest, NULL, 16);
    return dladdr(address, &program) && (size_t)((const char *)address - (char *)program.dli_fbase) - offset < size;
}

/* Only the survey and finishing use scratch memory, and a CPU traces after the survey. */
size_t malloc_usable_size(void *memory)
{
    if (is_in_scratch_free(__builtin_return_address(0)) && has_begun_tracing()) {
        const char *path = getenv("FATAL_FINISHING_AWAITS");
        while (path && access(path, F_OK) != 0)
            usleep(10000);
        raise(SIGKILL);
    }
    size_t (*real)(void *);
    *(void **)&real = dlsym(RTLD_NEXT, "malloc_usable_size");
    return real(memory);
}
