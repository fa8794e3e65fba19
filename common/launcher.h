/* Finds out about the mpirun or srun that started this process, without calling MPI. */
#pragma once

#include <sched.h>
#include <stdbool.h>

/* This variable is set under `--ranks`, where the job survives a dead rank and the launcher cleans up after rank 0
 * exits. */
#define GUARDED_VARIABLE "LIGHTFARM_GUARDED"

/* Returns the rank that the launcher gave this process, or -1 if there is no launcher. */
int launcher_rank(void);

/* Whether there are other ranks. */
bool launcher_started_others(void);

/* Whether all ranks are known to be on this host. */
bool launcher_has_one_host(void);

/* Returns true if `binding` is mpirun's default and not one that the user asked for. `launcher_cpus` is then the set
 * that mpirun itself may run on. */
bool launcher_bound_by_default(const cpu_set_t *binding, cpu_set_t *launcher_cpus);
