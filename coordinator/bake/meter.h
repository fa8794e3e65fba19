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
