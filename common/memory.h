/* Memory that is always given. Sizes from files are checked against their limits before they come here. */
#pragma once

#include <stddef.h>
#include <stdlib.h>

#include "common/error.h"

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

/* Says what ends the process when memory runs out; abort until then. */
void memory_on_exhaustion(void (*end_process)(void));

/* Sets what follows "out of memory" in the message. The text is copied. */
void memory_set_advice(const char *text);

/* The bytes that this process may have at most, swap included. */
double memory_limit(void);

/* Zeroed, and never NULL, even for no items. All of these are released with free. */
void *allocate(size_t count, size_t size) __attribute__((returns_nonnull, malloc));
void *reallocate(void *items, size_t count, size_t size) __attribute__((returns_nonnull));
void *duplicate(const void *items, size_t count, size_t size) __attribute__((returns_nonnull, malloc));
char *text_format(const char *format, ...) PRINTF_LIKE(1) __attribute__((returns_nonnull, malloc));

/* Passes on what another allocator has returned for so many items, unless that is NULL. */
void *memory_checked(void *memory, size_t count, size_t size) __attribute__((returns_nonnull));

/* Makes room for one more item in an array that has only ever grown this way. Its capacity follows from its count. */
void *grow(void *items, size_t count, size_t size) __attribute__((returns_nonnull));

/* APPEND(lights, light_count, (struct light){...}). The item must not mention the array or its count. */
#define APPEND(items, count, ...) \
    ((items) = grow(items, count, sizeof(__typeof__(*(items)))), (void)((items)[(count)++] = (__VA_ARGS__)))

/* Returns what has been freed to the system. The heap would keep it, and large arrays never come from there. */
void memory_trim(void);

struct bytes {
    unsigned char *data; /* owned */
    size_t size;
};
