/* Error reporting. A function that fails fills in a message and returns; only main prints one and exits. */
#pragma once

#include <stdbool.h>

#define PRINTF_LIKE(format_at) __attribute__((format(printf, format_at, (format_at) + 1)))

/* The values are exit statuses. */
enum fault { FAULT_NONE = 0, FAULT_SYSTEM = 1, FAULT_INPUT = 2 };

struct error {
    enum fault fault;
    char message[1024]; /* the file, the place in it, what is wrong and what to do */
};

void error_set(struct error *error, enum fault fault, const char *format, ...) PRINTF_LIKE(3);

/* Both evaluate to false, for use as `return fail(...)`. The first blames the user's input, and the second anything
 * else. */
#define fail(error, ...) (error_set(error, FAULT_INPUT, __VA_ARGS__), false)
#define fail_system(error, ...) (error_set(error, FAULT_SYSTEM, __VA_ARGS__), false)
