/* A heavy stage is a list of independent tasks. Each is a function of the scene, the layout and its own number, so any
 * thread of any rank can run it, and running one twice is harmless. Rank 0's threads work through the list, while other
 * ranks take from it as fast as they answer. Rank 0 then runs every task that is still unanswered, so a lost, frozen or
 * slow rank needs no time-out. */
#pragma once

#include "common/geometry/occluders.h"
#include "common/layout.h"
#include "common/memory.h"
#include "common/stage_clock.h"

enum task_kind { TASKS_THIN_WALLS, TASKS_SURVEY, TASK_KINDS };

/* All of it is borrowed, and outlives the stage. */
struct task_inputs {
    const struct occluders *occluders;
    const struct layout *layout; /* NULL for a stage before the atlas is packed */
    const void *parameters;      /* whatever else all the tasks read */
    size_t parameter_size;
};

/* The code of one kind of task. */
struct task_code {
    enum timed_stage clock;

    /* Returns the state that one rank's tasks share, and gives the number of tasks. */
    void *(*begin)(const struct task_inputs *inputs, size_t *count);

    /* It is called from many threads. The result must hold no pointer. */
    struct bytes (*run)(const void *state, size_t task);

    /* Stores a result in the stage's output. Rank 0 calls it once for each task, from any thread, in any order. */
    void (*store)(const void *state, size_t task, struct bytes result, void *output);
    void (*end)(void *state);
};

extern const struct task_code thin_wall_tasks, survey_tasks;
const struct task_code *task_code_of(enum task_kind kind);

struct messages;

/* Runs all the tasks, and returns when their results are stored. `helpers` reaches the other ranks, which must have
 * been sent the same scene and layout, or is NULL. No two calls with helpers may run at once. */
void tasks_run(enum task_kind kind, const struct task_inputs *inputs, struct messages *helpers, void *output);
