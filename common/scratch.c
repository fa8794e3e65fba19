#include "common/scratch.h"

#include <malloc.h>
#include <stdint.h>
#include <string.h>

#include "common/memory.h"
#include "common/parallel.h"

enum { SMALLEST_KEPT = 1 << 20, MOST_KEPT = 64 }; /* malloc reuses smaller blocks well by itself */

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static void *kept[MOST_KEPT];

/* Frees kept blocks of at least `size` bytes in all, or every one. The caller holds the lock. */
static void release(size_t size)
{
    size_t freed = 0;
    for (void **block = kept; block < kept + MOST_KEPT && freed < size; block++) {
        freed += malloc_usable_size(*block);
        free(*block);
        *block = NULL;
    }
}

/* Takes the smallest block that is large enough, and not over a quarter too large. If there is none, as much is freed
 * as the caller will allocate, so that keeping blocks never raises the peak of what is in use at once. */
static void *take(size_t size)
{
    void **best = NULL, *memory = NULL;
    pthread_mutex_lock(&lock);
    for (void **block = kept; block < kept + MOST_KEPT; block++) {
        size_t room = malloc_usable_size(*block);
        if (room >= size && room - size <= size / 4 && (!best || room < malloc_usable_size(*best)))
            best = block;
    }
    if (best)
        memory = *best, *best = NULL;
    else
        release(size);
    pthread_mutex_unlock(&lock);
    return memory;
}

static void clear(void *memory, size_t first, size_t end)
{
    memset((char *)memory + first, 0, end - first);
}

void *scratch_allocate(size_t count, size_t size)
{
    size_t bytes;
    void *memory = !__builtin_mul_overflow(count, size, &bytes) && bytes >= SMALLEST_KEPT ? take(bytes) : NULL;
    if (!memory)
        return allocate(count, size);
    parallel_for(bytes, 4 * SMALLEST_KEPT, clear, memory);
    return memory;
}

void scratch_free(void *memory)
{
    if (malloc_usable_size(memory) >= SMALLEST_KEPT) {
        pthread_mutex_lock(&lock);
        for (void **block = kept; block < kept + MOST_KEPT && memory; block++)
            if (!*block)
                *block = memory, memory = NULL;
        pthread_mutex_unlock(&lock);
    }
    free(memory);
}

void scratch_trim(void)
{
    pthread_mutex_lock(&lock);
    release(SIZE_MAX);
    pthread_mutex_unlock(&lock);
}
