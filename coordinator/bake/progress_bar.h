/* Shows a bake's progress: as a bar on a terminal, and otherwise as log lines at growing intervals. */
#pragma once

#include "common/stage_clock.h"
#include "coordinator/farm/farm.h"

struct progress_bar {
    bool on_terminal;
    double start, next_line; /* by clock_seconds */
};

/* Makes all progress go to standard output instead, as lines of JSON for another program. */
void progress_bar_use_json(void);

struct progress_bar progress_bar_start(void);
void progress_bar_show(struct progress_bar *progress_bar, const struct farm_status *status);
void progress_bar_show_stage(struct progress_bar *progress_bar, struct stage_activity activity);
void progress_bar_stop(const struct progress_bar *progress_bar);
