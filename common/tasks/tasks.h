/* A heavy stage is a list of independent tasks. Each is a function of the scene, the layout and its own input, so any
 * thread of any rank can run it, and running one twice is harmless. Rank 0's threads work through the list, while other
 * ranks take from it as fast as they answer. Rank 0 then runs every task that is still unanswered, so a lost, frozen or
 * slow rank needs no time-out. */
#pragma once

#include "common/geometry/occluders.h"
#include "common/layout.h"
#include "common/stage_clock.h"
#include "common/tasks/task_data.h"

enum task_kind {
    TASKS_HIDDEN_FACES,
    TASKS_THIN_WALLS,
    TASKS_SURVEY,
    TASKS_FINISH_PAGES,
    TASKS_GBUFFER,
    TASKS_FILL,
    TASK_KINDS
};

/* All of it is borrowed, and outlives the stage. */
struct task_inputs {
    const struct occluders *occluders;
    const struct layout *layout; /* NULL for a stage before the atlas is packed */
    const void *parameters;      /* whatever else all the tasks read */
    size_t parameter_size;
};

/* The code of one kind of task. */
struct task_code {
    enum timed_stage clock; /* whose progress is the share of the tasks that are done, or UNTIMED */
    bool uses_all_threads;  /* Each task has parallel loops of its own, so a rank runs one at a time. */

    /* Returns the state that one rank's tasks share, and gives the number of tasks. */
    void *(*begin)(const struct task_inputs *inputs, size_t *count);

    /* Optional. Rank 0 calls it for what one task reads besides. The parts are borrowed from the context. */
    struct task_data (*input_of)(const void *state, size_t task, const void *context);

    /* Fills an empty result with parts that the caller frees, and that hold no pointer. */
    bool (*run)(const void *state, size_t task, const struct task_data *input, struct task_data *result,
                struct error *error);

    /* Rank 0 calls it once for each task, from any thread and in any order. It may take a part by zeroing it. */
    void (*store)(const void *state, size_t task, struct task_data *result, void *context);
    void (*end)(void *state);
};

extern const struct task_code hidden_face_tasks, thin_wall_tasks, survey_tasks, page_finishing_tasks, gbuffer_tasks,
    fill_tasks;

/* Returns how many tasks a rank with so many threads runs at once. */
static inline unsigned tasks_at_once(const struct task_code *code, unsigned threads)
{
    return code->uses_all_threads ? 1 : threads;
}

/* Returns how many tasks another rank holds at a time. Of short ones it holds two for each thread, so that none waits
 * for the network. A long one that it held in reserve could have been begun by another rank. */
static inline unsigned tasks_held(const struct task_code *code, unsigned threads)
{
    return code->uses_all_threads ? 1 : 2 * threads;
}

enum { MOST_DISPATCHERS = 8 };

/* Returns how many of rank 0's threads lend a stage's tasks, which is none if rank 0 can begin them all at once. Each
 * copies the inputs and results that pass through it, and one thread copies more slowly than a fast link carries. */
static inline unsigned tasks_dispatchers(size_t count, size_t at_once, unsigned ranks, unsigned threads)
{
    unsigned most = threads < MOST_DISPATCHERS ? threads : MOST_DISPATCHERS;
    return count <= at_once ? 0 : ranks - 1 < most ? ranks - 1 : most;
}

const struct task_code *task_code_of(enum task_kind kind);

struct messages;

/* Whether there are other ranks, or a timeline is being recorded from which they will be simulated. */
bool tasks_are_shared(const struct messages *helpers);

/* Runs all the tasks, and returns when their results are stored, or when one has failed on rank 0. `helpers` reaches
 * the other ranks, which must have been sent the same scene and layout, or is NULL. No two calls with helpers may run
 * at once. `error` may be NULL for tasks that cannot fail. */
bool tasks_run(enum task_kind kind, const struct task_inputs *inputs, struct messages *helpers, void *context,
               struct error *error);
