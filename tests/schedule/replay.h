/* Replays the timeline of a bake on one rank for a farm of such ranks, from the command to the archive. What rank 0
 * does alone takes as long as it did. Tasks and leases go through their real schedulers, and the scene down the real
 * tree. */
#pragma once

#include "tests/schedule/recording.h"
#include "tests/schedule/task_simulation.h"

enum { MOST_TASK_KINDS = 32 }; /* The recording may be of a build with more kinds than this one's. */

/* Where a command's time went, in seconds. The parts add up to the whole. */
struct command_times {
    double launch;
    double alone_before, alone_after; /* on rank 0 alone, before and after tracing */
    double tasks[MOST_TASK_KINDS];
    double lanes[LANE_COUNT]; /* waiting for each */
    double tracing;           /* with the wait for the workers to load */
    double whole;
};

/* Returns the times of the real bake, on however many ranks it had. */
struct command_times recorded_times(const struct recording *recording);

/* `launch` is how long the ranks take to start. The recording must be of one rank, with the farm's threads. */
struct command_times replayed_times(const struct recording *recording, const struct farm_model *farm, double launch);
