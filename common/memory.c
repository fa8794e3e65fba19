#include "common/memory.h"

#include <malloc.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "common/log.h"

enum { SMALL_BLOCK = 1024, FIRST_ROOM = 192 }; /* bytes */

static void (*on_exhaustion)(void) = abort;

void memory_on_exhaustion(void (*end_process)(void))
{
    on_exhaustion = end_process;
}

static pthread_mutex_t advice_lock = PTHREAD_MUTEX_INITIALIZER;
static char advice[1024] = "give the process more";

void memory_set_advice(const char *text)
{
    pthread_mutex_lock(&advice_lock);
    snprintf(advice, sizeof advice, "%s", text);
    pthread_mutex_unlock(&advice_lock);
}

void *memory_checked(void *memory, size_t count, size_t size)
{
    if (memory)
        return memory;
    char text[sizeof advice];
    pthread_mutex_lock(&advice_lock);
    memcpy(text, advice, sizeof text);
    pthread_mutex_unlock(&advice_lock);
    log_line("error: out of memory, asking for %.0f MiB; %s", (double)count * (double)size / (1 << 20), text);
    on_exhaustion();
    abort();
}

/* A bake writes gigabytes of fresh arrays, and a fault for every 4 KiB of them is slow, above all in a virtual machine.
 * The advice covers whole pages, since realloc cannot move a mapping that it has split. */
static void *with_huge_pages(void *memory, size_t size)
{
    enum { LEAST_SIZE = 4 << 20 };
    if (size >= LEAST_SIZE) {
        size_t before = (uintptr_t)memory % (size_t)getpagesize();
        madvise((char *)memory - before, before + malloc_usable_size(memory), MADV_HUGEPAGE);
    }
    return memory;
}

/* Unlike malloc, glibc's calloc takes its arena's lock for even the smallest block. */
void *allocate(size_t count, size_t size)
{
    if (count <= SMALL_BLOCK && size <= SMALL_BLOCK && count * size <= SMALL_BLOCK) {
        void *memory = reallocate(NULL, count, size);
        explicit_bzero(memory, (count ? count : 1) * size); /* The compiler would turn a memset into calloc. */
        return memory;
    }
    return with_huge_pages(memory_checked(calloc(count ? count : 1, size), count, size), count * size);
}

void *reallocate(void *items, size_t count, size_t size)
{
    return with_huge_pages(memory_checked(reallocarray(items, count ? count : 1, size), count, size), count * size);
}

void *duplicate(const void *items, size_t count, size_t size)
{
    void *copy = reallocate(NULL, count, size);
    return count ? memcpy(copy, items, count * size) : copy;
}

char *text_format(const char *format, ...)
{
    char *text = NULL;
    va_list values;
    va_start(values, format);
    int length = vasprintf(&text, format, values);
    va_end(values);
    return memory_checked(length < 0 ? NULL : text, 1, strlen(format));
}

/* Most lists stay short, so they start with room for a few items. */
void *grow(void *items, size_t count, size_t size)
{
    bool may_be_full = (count & (count - 1)) == 0;
    size_t room = count ? 2 * count : 1;
    if (!may_be_full || malloc_usable_size(items) >= room * size)
        return items;
    while (2 * room * size <= FIRST_ROOM)
        room *= 2;
    return reallocate(items, room, size);
}

void memory_trim(void)
{
    malloc_trim(0);
}
