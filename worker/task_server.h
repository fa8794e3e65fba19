/* Runs the tasks of common/tasks/tasks.h for rank 0, on every other rank. It has a thread and a mailbox of its own, so
 * it works while the tracing worker builds its BVH or compiles its kernels. */
#pragma once

#include "common/messages.h"

/* Serves until the rank is dismissed or the coordinator is gone. With no threads it takes no task. */
void task_server_run(struct messages *messages, unsigned threads);
