#include "common/pinned.h"

#include <pthread.h>

#include "common/memory.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static const void **pinned;
static size_t pinned_count;

void pin_array(const void *array)
{
    pthread_mutex_lock(&lock);
    APPEND(pinned, pinned_count, array);
    pthread_mutex_unlock(&lock);
}

void free_unless_pinned(void *array)
{
    bool is_pinned = false;
    pthread_mutex_lock(&lock);
    for (size_t i = 0; i < pinned_count; i++)
        is_pinned |= pinned[i] == array;
    pthread_mutex_unlock(&lock);
    if (!is_pinned)
        free(array);
}
