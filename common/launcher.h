/* What a process can learn of the mpirun or srun that started it, without calling MPI. */
#pragma once

#include <sched.h>
#include <stdbool.h>

/* Set for the ranks of a job that goes on when one dies, and whose launcher clears up after rank 0. */
#define GUARDED_VARIABLE "LIGHTFARM_GUARDED"

/* The rank that it gave this process, or -1 if none started it. */
int launcher_rank(void);

/* Whether there are other ranks. */
bool launcher_started_others(void);

/* Whether all ranks are known to be on this host. */
bool launcher_has_one_host(void);

/* If mpirun bound this process to `binding` unasked, gives the processors that it may use itself. */
bool launcher_bound_by_default(const cpu_set_t *binding, cpu_set_t *launcher_cpus);
