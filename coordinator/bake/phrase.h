/* Numbers as messages and reports write them. */
#pragma once

#include <stdint.h>

struct phrase {
    char text[48];
};

/* "4.2 s", "3 min 20 s", "5 h 07 min" */
struct phrase phrase_duration(double seconds);

/* "1,234,567" */
struct phrase phrase_count(uint64_t count);

/* "1 page", "1,200 pages" */
struct phrase phrase_many(uint64_t count, const char *noun);
