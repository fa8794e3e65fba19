/* Allocation that never returns NULL: running out of memory ends the process. Sizes that come from files must be
 * checked against their limits first. */
#pragma once

#include <stddef.h>
#include <stdlib.h>

#include "common/error.h"

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

/* Sets the function that ends the process when memory runs out. The default is abort. */
void memory_on_exhaustion(void (*end_process)(void));

/* Sets what follows "out of memory" in the message. The text is copied. */
void memory_set_advice(const char *text);

/* Returns the most bytes that this process may use, including swap. */
double memory_limit(void);

/* None of these returns NULL, even for a count of 0, and allocate zeroes its memory. Release the results with free. */
void *allocate(size_t count, size_t size) __attribute__((returns_nonnull, malloc));
void *reallocate(void *items, size_t count, size_t size) __attribute__((returns_nonnull));
void *duplicate(const void *items, size_t count, size_t size) __attribute__((returns_nonnull, malloc));
char *text_format(const char *format, ...) PRINTF_LIKE(1) __attribute__((returns_nonnull, malloc));

/* Returns the result of another allocator, or ends the process if that is NULL. The count and size are for the
 * message. */
void *memory_checked(void *memory, size_t count, size_t size) __attribute__((returns_nonnull));

/* Makes room for one more item in an array that has only ever grown this way. Its capacity follows from its count. */
void *grow(void *items, size_t count, size_t size) __attribute__((returns_nonnull));

/* APPEND(lights, light_count, (struct light){...}). The item must not mention the array or its count. */
#define APPEND(items, count, ...) \
    ((items) = grow(items, count, sizeof(__typeof__(*(items)))), (void)((items)[(count)++] = (__VA_ARGS__)))

/* Returns freed heap memory to the system. Large arrays are mapped separately, so they could never reuse it. */
void memory_trim(void);

struct bytes {
    unsigned char *data; /* owned */
    size_t size;
};
