#include "common/scratch.h"

#include <malloc.h>
#include <string.h>

#include "common/memory.h"
#include "common/parallel.h"

enum { SMALLEST_KEPT = 1 << 20, MOST_KEPT = 64 }; /* malloc reuses smaller blocks well by itself */

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static void *kept[MOST_KEPT];

/* Takes the smallest block that is large enough, and not over a quarter too large. If there is none, one that is too
 * small is freed, so that what is kept cannot grow much beyond what was in use at once. */
static void *take(size_t size)
{
    void **best = NULL, **smaller = NULL;
    pthread_mutex_lock(&lock);
    for (void **block = kept; block < kept + MOST_KEPT; block++) {
        size_t room = malloc_usable_size(*block);
        if (room >= size && room - size <= size / 4 && (!best || room < malloc_usable_size(*best)))
            best = block;
        if (room && room < size && (!smaller || room > malloc_usable_size(*smaller)))
            smaller = block;
    }
    void **slot = best ? best : smaller, *memory = slot ? *slot : NULL;
    if (slot)
        *slot = NULL;
    pthread_mutex_unlock(&lock);
    if (!best)
        free(memory);
    return best ? memory : NULL;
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
    for (void **block = kept; block < kept + MOST_KEPT; block++) {
        free(*block);
        *block = NULL;
    }
    pthread_mutex_unlock(&lock);
}
