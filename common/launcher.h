/* What a process can learn of the mpirun or srun that started it, without calling MPI. */
#pragma once

#include <sched.h>
#include <stdbool.h>

/* The rank that it gave this process, or -1 if none started it. */
int launcher_rank(void);

/* Whether there are other ranks. */
bool launcher_started_others(void);

/* Whether all ranks are known to be on this host. */
bool launcher_has_one_host(void);

/* If mpirun bound this process to `binding` unasked, gives the processors that it may use itself. */
bool launcher_bound_unasked(const cpu_set_t *binding, cpu_set_t *its_own);
