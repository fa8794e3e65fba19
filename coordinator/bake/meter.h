/* Shows how a bake goes: a bar on a terminal, and ever rarer lines in a log. */
#pragma once

#include "coordinator/farm/farm.h"

struct meter {
    bool on_terminal;
    double start, next_line; /* by clock_seconds */
};

struct meter meter_start(void);
void meter_show(struct meter *meter, const struct farm_status *status);
void meter_stop(const struct meter *meter);

struct phrase {
    char text[48];
};

/* "4.2 s", "3 min 20 s", "5 h 07 min" */
struct phrase phrase_duration(double seconds);

/* "1,234,567" */
struct phrase phrase_count(uint64_t count);

/* "1 page", "1,200 pages" */
struct phrase phrase_many(uint64_t count, const char *noun);
