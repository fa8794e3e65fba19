#include "tests/schedule/task_simulation.h"

#include <assert.h>

#include "common/tasks/task_board.h"
#include "tests/schedule/simulation.h"

#define NO_TASK SIZE_MAX

enum task_step {
    STEP_OWN_THREAD, /* one of rank 0's threads has run `task` */
    STEP_ANSWER,     /* `host` sends the result of `task`, or its first request */
    STEP_ARRIVAL,    /* that reaches rank 0's mailbox */
    STEP_DISPATCHER, /* a dispatcher is ready for the next message */
};

struct task_event {
    double time;
    enum task_step step;
    unsigned host;
    size_t task;
};

struct task_simulation {
    const struct farm_model *farm;
    const struct simulated_stage *stage;
    struct task_code code;
    unsigned at_once;
    struct task_board board;

    struct task_event *heap; /* the earliest first */
    size_t heap_count, heap_capacity;
    struct task_event *mailbox;
    size_t posted, taken;

    unsigned own_threads, idle_dispatchers;
    double *thread_free_at; /* [host][at_once] */
    double inbound_free, outbound_free, dispatching_until;
};

static void push(struct task_simulation *simulation, struct task_event event)
{
    size_t at = simulation->heap_count++;
    if (at == simulation->heap_capacity)
        simulation->heap = reallocate(simulation->heap, simulation->heap_capacity = 2 * at + 1, sizeof event);
    for (; at && simulation->heap[(at - 1) / 2].time > event.time; at = (at - 1) / 2)
        simulation->heap[at] = simulation->heap[(at - 1) / 2];
    simulation->heap[at] = event;
}

static struct task_event pop(struct task_simulation *simulation)
{
    assert(simulation->heap_count > 0);
    struct task_event *heap = simulation->heap, first = heap[0], last = heap[--simulation->heap_count];
    size_t at = 0;
    for (size_t child; (child = 2 * at + 1) < simulation->heap_count; at = child) {
        child += child + 1 < simulation->heap_count && heap[child + 1].time < heap[child].time;
        if (heap[child].time >= last.time)
            break;
        heap[at] = heap[child];
    }
    heap[at] = last;
    return first;
}

static double cross(const struct task_simulation *simulation, double *free_at, double start, double size)
{
    return link_cross(free_at, start, size / simulation->farm->bytes_per_second) + simulation->farm->latency;
}

static double copy_seconds(const struct task_simulation *simulation, double size)
{
    return size / simulation->farm->copied_bytes_per_second;
}

static void run_own_task(struct task_simulation *simulation, struct task_event event)
{
    if (event.task != NO_TASK)
        task_board_finish(&simulation->board, event.task);
    if (!task_board_take(&simulation->board, &event.task)) {
        simulation->own_threads--;
        return;
    }
    const struct task_cost *cost = &simulation->stage->costs[event.task];
    event.time += cost->input_seconds + cost->run_seconds + cost->store_seconds;
    push(simulation, event);
}

/* Returns when the dispatcher has sent it. The host's first free thread then runs it. */
static double lend(struct task_simulation *simulation, unsigned host, size_t task, double now)
{
    const struct task_cost *cost = &simulation->stage->costs[task];
    double *threads = simulation->thread_free_at + (size_t)host * simulation->at_once, *thread = threads;
    for (double *other = threads; other < threads + simulation->at_once; other++)
        thread = *other < *thread ? other : thread;
    now += cost->input_seconds + copy_seconds(simulation, cost->input_size);
    *thread = fmax(*thread, cross(simulation, &simulation->outbound_free, now, cost->input_size)) + cost->run_seconds
              + copy_seconds(simulation, cost->result_size);
    push(simulation, (struct task_event){*thread, STEP_ANSWER, host, task});
    return now;
}

static void dispatch(struct task_simulation *simulation, struct task_event message, double now)
{
    unsigned wanted = message.task == NO_TASK ? tasks_held(&simulation->code, simulation->farm->threads) : 1;
    for (size_t task; wanted > 0 && task_board_lend(&simulation->board, &task); wanted--)
        now = lend(simulation, message.host, task, now);
    if (message.task != NO_TASK) {
        const struct task_cost *cost = &simulation->stage->costs[message.task];
        now += copy_seconds(simulation, cost->result_size);
        now += task_board_finish(&simulation->board, message.task) ? cost->store_seconds : 0;
    }
    simulation->dispatching_until = fmax(simulation->dispatching_until, now);
    push(simulation, (struct task_event){now, .step = STEP_DISPATCHER});
}

static void handle(struct task_simulation *simulation, struct task_event event)
{
    if (event.step == STEP_OWN_THREAD) {
        run_own_task(simulation, event);
    } else if (event.step == STEP_ANSWER) {
        double size = event.task == NO_TASK ? 0 : simulation->stage->costs[event.task].result_size;
        push(simulation, (struct task_event){cross(simulation, &simulation->inbound_free, event.time, size),
                                             STEP_ARRIVAL, event.host, event.task});
    } else if (event.step == STEP_ARRIVAL) {
        APPEND(simulation->mailbox, simulation->posted, event);
    } else {
        simulation->idle_dispatchers++;
    }
    for (; simulation->idle_dispatchers && simulation->taken < simulation->posted; simulation->idle_dispatchers--)
        dispatch(simulation, simulation->mailbox[simulation->taken++], event.time);
}

static void begin_stage(struct task_simulation *simulation, double start, const double *free_at)
{
    const struct farm_model *farm = simulation->farm;
    const struct simulated_stage *stage = simulation->stage;
    double begun = start + stage->begin_seconds;
    for (; simulation->own_threads < simulation->at_once; simulation->own_threads++)
        push(simulation, (struct task_event){begun, STEP_OWN_THREAD, 0, NO_TASK});
    for (unsigned i = tasks_dispatchers(stage->count, simulation->at_once, farm->hosts, farm->threads); i > 0; i--)
        push(simulation, (struct task_event){begun, .step = STEP_DISPATCHER});
    for (unsigned host = 1; host < farm->hosts; host++) {
        double ready = fmax(free_at[host], start + farm->latency) + stage->begin_seconds;
        for (unsigned thread = 0; thread < simulation->at_once; thread++)
            simulation->thread_free_at[(size_t)host * simulation->at_once + thread] = ready;
        push(simulation, (struct task_event){ready, STEP_ANSWER, host, NO_TASK});
    }
}

double simulate_tasks(const struct farm_model *farm, const struct simulated_stage *stage, double start, double *free_at)
{
    struct task_simulation simulation = {farm, stage, .code.uses_all_threads = stage->uses_all_threads};
    simulation.at_once = tasks_at_once(&simulation.code, farm->threads);
    simulation.thread_free_at = allocate((size_t)farm->hosts * simulation.at_once, sizeof(double));
    task_board_create(&simulation.board, stage->count);
    begin_stage(&simulation, start, free_at);
    double now = start;
    while (simulation.own_threads) {
        struct task_event event = pop(&simulation);
        now = event.time;
        handle(&simulation, event);
    }
    assert(simulation.board.done == stage->count);
    for (size_t i = simulation.at_once; i < (size_t)farm->hosts * simulation.at_once; i++)
        free_at[i / simulation.at_once] = fmax(free_at[i / simulation.at_once], simulation.thread_free_at[i]);
    task_board_free(&simulation.board);
    free(simulation.thread_free_at);
    free(simulation.mailbox);
    free(simulation.heap);
    return fmax(now, simulation.dispatching_until);
}
