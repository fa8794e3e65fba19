/* Runs mpirun once for `--ranks`, and collects what its ranks report to the launcher. */
#pragma once

#include "coordinator/farm/hosts.h"
#include "coordinator/farm/launch.h"

/* Rank 0 writes these lines to standard output, before and after it waits for the other ranks. */
#define JOINING_LINE "lightfarm: rank 0 is joining"
#define JOINED_LINE "lightfarm: rank 0 has joined"

/* Tells each rank how many seconds of --time-limit had passed when mpirun was started. */
#define SECONDS_USED_VARIABLE "LIGHTFARM_SECONDS_USED"

struct attempt {
    const struct launch_options *launch;
    char *program;      /* owned */
    struct hosts hosts; /* if empty, mpirun chooses */
    unsigned ranks;
    double join_timeout; /* seconds that rank 0 may wait for the others to join */
};

struct attempt_result {
    int exit_status; /* rank 0's exit status, or -1 if it gave none */
    int mpirun_status;
    int lost_rank;        /* the first other rank that ended before all had joined, or 0 */
    bool joining, joined; /* whether rank 0 reported each of these */
    bool abandoned;       /* mpirun was killed because the ranks did not join */
};

/* Fails only if mpirun cannot be started. */
bool attempt_run(const struct attempt *attempt, struct attempt_result *result, struct error *error);
