/* Replaces the C library's setenv and putenv, for every library in the process, with ones that are safe beside getenv.
 *
 * OpenCL drivers set variables as they start (PoCL does in clGetDeviceIDs), on a worker's thread, while the import is
 * running. Before version 2.41, glibc then frees the array that a getenv on another thread may be reading. Starting the
 * drivers before any thread would cure that too, but would add their start-up to every bake.
 *
 * Here each change publishes a new array, and nothing is ever freed. A process makes a few hundred changes at most. */
#include <errno.h>
#include <pthread.h>
#include <string.h>
#include <unistd.h>

#include "common/memory.h"

/* The versions are chained, so that leak checkers find them. */
struct environment {
    const struct environment *earlier;
    const char *added; /* unsetenv may take it out of the entries */
    char *entries[];
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct environment *latest;

int putenv(char *string)
{
    size_t name_length = strcspn(string, "="), count = 0, place = 0;
    if (!string[name_length])
        return unsetenv(string);
    pthread_mutex_lock(&lock);
    while (environ && environ[count])
        count++;
    while (place < count && strncmp(environ[place], string, name_length + 1) != 0)
        place++;
    struct environment *next = allocate(1, sizeof *next + (count + 2) * sizeof(char *));
    for (size_t i = 0; i < count; i++)
        next->entries[i] = environ[i];
    next->added = next->entries[place] = string;
    next->earlier = latest;
    latest = next;
    __atomic_store_n(&environ, &next->entries[0], __ATOMIC_RELEASE);
    pthread_mutex_unlock(&lock);
    return 0;
}

int setenv(const char *name, const char *value, int replace)
{
    if (!*name || strchr(name, '=')) {
        errno = EINVAL;
        return -1;
    }
    const char *old = getenv(name);
    return old && (!replace || strcmp(old, value) == 0) ? 0 : putenv(text_format("%s=%s", name, value));
}
