/* Runs one stage's tasks through the real task board and the real rules for lending them, in simulated time. */
#pragma once

#include "common/tasks/tasks.h"

/* What a task took on rank 0, in seconds and bytes. */
struct task_cost {
    double input_seconds, run_seconds, store_seconds;
    double input_size, result_size;
};

/* Identical hosts with one rank each. */
struct farm_model {
    unsigned hosts, threads;
    double latency, bytes_per_second; /* of each host's link, each way */
    double copied_bytes_per_second;   /* by one thread, into fresh memory */
};

struct simulated_stage {
    const struct task_cost *costs;
    size_t count;
    bool uses_all_threads;
    double begin_seconds; /* for a rank to make the tasks' shared state */
};

/* Returns when the stage ends on rank 0, if it starts at `start`. `free_at` has, for each other host, when its task
 * server can attend to the stage, and is updated to when it has ended its last task. */
double simulate_tasks(const struct farm_model *farm, const struct simulated_stage *stage, double start,
                      double *free_at);
