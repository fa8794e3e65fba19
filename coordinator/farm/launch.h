/* Implements `--ranks`: starts mpirun so that the job survives a lost worker and saves on Ctrl-C. */
#pragma once

#include "common/error.h"

struct launch_options {
    unsigned ranks;
    const char *hostfile;   /* or NULL */
    double start, deadline; /* of the command, and of its --time-limit or 0; by clock_seconds */
    char *const *arguments; /* for each rank, after the program's name, up to a NULL; --ranks may stay among them */
};

/* Returns whether any launcher started this process as a rank. If so, it ignores --ranks and --hostfile. */
bool launch_is_done(void);

/* Returns the width of the terminal that standard error reaches, directly or through this launcher, or 0 if there is
 * none. */
unsigned launch_terminal_columns(void);

/* For a rank: how long the launcher had run when it started mpirun, which counts towards --time-limit. */
double launch_seconds_used(void);

/* For a rank: tells the launcher, if it is this one, that farm_join is about to begin, or has returned. */
void launch_report_joining(bool joined);

/* Runs the ranks to their end, and gives rank 0's exit status. Call it after signals_block, in place of farm_join.
 * mpirun outlives no host, so if one is lost the ranks are started again on the others, and resume. They are
 * also started again if one is lost before all have joined. */
bool launch_ranks(const struct launch_options *launch, int *status, struct error *error);
