/* `--ranks`: starts mpirun in the way that survives a lost worker and saves on Ctrl-C. */
#pragma once

#include "common/error.h"

struct launch {
    unsigned ranks;
    const char *hostfile; /* or NULL */
    double deadline;      /* of --time-limit, by clock_seconds, or 0: ranks that are started again would count afresh */
    char *const *arguments; /* for each rank, after the program's name, up to a NULL; --ranks may stay among them */
};

/* Whether this process is a rank already, of any launcher; if so it ignores --ranks and --hostfile. */
bool launch_is_done(void);

/* The width of the terminal that standard error ends up on, through this launcher too; 0 if it is no terminal. */
unsigned launch_terminal_columns(void);

/* Runs the ranks to their end, and gives rank 0's exit status. Call it after signals_block, in place of farm_join.
 * mpirun outlives no host, so if one is lost the ranks are started again on the others, and resume. */
bool launch_ranks(const struct launch *launch, int *status, struct error *error);
