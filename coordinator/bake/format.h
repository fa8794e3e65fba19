/* Formats durations and counts for messages and reports. */
#pragma once

#include <stdint.h>

struct number_text {
    char text[48];
};

/* "4.2 s", "3 min 20 s", "5 h 07 min" */
struct number_text format_duration(double seconds);

/* "1,234,567" */
struct number_text format_count(uint64_t count);

/* "1 page", "1,200 pages" */
struct number_text format_quantity(uint64_t count, const char *noun);
