#include "common/tasks/tasks.h"

#include <assert.h>

#include "common/clock.h"
#include "common/messages.h"
#include "common/parallel.h"
#include "common/tasks/task_board.h"
#include "common/timeline.h"

struct task_stage {
    enum task_kind kind;
    const struct task_code *code;
    const struct task_inputs *inputs;
    struct messages *helpers;
    uint32_t id; /* tells its messages from those that are left over from an earlier stage */
    void *state, *context;
    struct task_board board;
    atomic_bool ended, failed;
    struct error *error; /* written by whichever thread sets `failed` */
};

const struct task_code *task_code_of(enum task_kind kind)
{
    static const struct task_code *const codes[TASK_KINDS] = {[TASKS_HIDDEN_FACES] = &hidden_face_tasks,
                                                              [TASKS_THIN_WALLS] = &thin_wall_tasks,
                                                              [TASKS_SURVEY] = &survey_tasks,
                                                              [TASKS_FINISH_PAGES] = &page_finishing_tasks,
                                                              [TASKS_GBUFFER] = &gbuffer_tasks,
                                                              [TASKS_FILL] = &fill_tasks};
    assert(kind < TASK_KINDS);
    return codes[kind];
}

bool tasks_are_shared(const struct messages *helpers)
{
    return helpers && (messages_rank_info(helpers)->ranks > 1 || timeline_is_open());
}

static struct task_data input_of(const struct task_stage *stage, size_t task)
{
    return stage->code->input_of ? stage->code->input_of(stage->state, task, stage->context) : (struct task_data){0};
}

/* Frees the result. */
static void store_if_first(struct task_stage *stage, size_t task, struct task_data result)
{
    size_t done = task_board_finish(&stage->board, task);
    if (done)
        stage->code->store(stage->state, task, &result, stage->context);
    if (done && stage->code->clock != UNTIMED)
        stage_clock_set_progress(stage->code->clock, (double)done / (double)stage->board.count);
    task_data_free(&result);
}

/* The timeline has only the stages that other ranks could help with. */
static bool run_own_task(struct task_stage *stage, size_t task, struct error *error)
{
    double start = clock_seconds();
    struct task_data input = input_of(stage, task), result = {0};
    double gathered = clock_seconds();
    if (!stage->code->run(stage->state, task, &input, &result, error))
        return false;
    double run = clock_seconds(), result_size = (double)task_data_packed_size(&result);
    store_if_first(stage, task, result);
    if (stage->helpers)
        TIMELINE_NOTE(EVENT_TASK, (double)task, gathered - start, run - gathered, clock_seconds() - run,
                      (double)task_data_packed_size(&input), result_size);
    return true;
}

/* Each call takes one task, so that a thread can go to a more urgent loop in between. */
static void run_next_task(void *context, size_t first, size_t end)
{
    struct task_stage *stage = context;
    struct error error;
    (void)first, (void)end;
    size_t task;
    if (!stage->failed && task_board_take(&stage->board, &task) && !run_own_task(stage, task, &error)
        && !atomic_exchange(&stage->failed, true))
        *stage->error = error;
}

static void tell_all_helpers(const struct task_stage *stage, enum message_kind kind, const void *data, size_t size)
{
    for (int rank = 1; stage->helpers && rank < messages_rank_info(stage->helpers)->ranks; rank++)
        messages_send(stage->helpers, (struct message){kind, rank, stage->id, .task.kind = stage->kind, .size = size,
                                                       .data = size ? duplicate(data, 1, size) : NULL});
}

static void answer_helper(struct task_stage *stage, const struct message *message)
{
    size_t task;
    for (uint32_t i = 0; i < message->task.wanted && task_board_lend(&stage->board, &task); i++) {
        struct task_data input = input_of(stage, task);
        struct bytes block = task_data_pack(&input);
        messages_send(stage->helpers, (struct message){MESSAGE_TASK, message->rank, stage->id, .task.number = task,
                                                       .size = block.size, .data = block.data});
    }
    if (message->kind == MESSAGE_TASK_RESULT) {
        struct task_data result = task_data_unpack((struct bytes){message->data, message->size});
        store_if_first(stage, message->task.number, task_data_copy(&result));
    }
}

static void *dispatch(void *context)
{
    struct task_stage *stage = context;
    for (struct message message; !stage->ended;)
        if (messages_receive(stage->helpers, ROLE_TASKS, 1, &message)) {
            if (message.run == stage->id)
                answer_helper(stage, &message);
            message_release(&message);
        }
    return NULL;
}

/* Runs the tasks on this rank's threads, while up to `dispatchers` more threads lend them to other ranks. */
static void run_and_dispatch(struct task_stage *stage, size_t at_once, unsigned dispatchers)
{
    pthread_t threads[MOST_DISPATCHERS];
    unsigned started = 0;
    while (started < dispatchers && pthread_create(&threads[started], NULL, dispatch, stage) == 0)
        started++;
    if (at_once > 1)
        parallel_for(stage->board.count, 1, run_next_task, stage);
    for (size_t i = 0; at_once == 1 && i < stage->board.count; i++)
        run_next_task(stage, i, i + 1);
    stage->ended = true;
    for (unsigned i = 0; i < started; i++)
        messages_send(stage->helpers, (struct message){.kind = MESSAGE_TASKS_READY}); /* It only wakes a dispatcher. */
    while (started)
        pthread_join(threads[--started], NULL);
}

/* The other ranks are told first, so that they make their shared state while this one does. */
bool tasks_run(enum task_kind kind, const struct task_inputs *inputs, struct messages *helpers, void *context,
               struct error *error)
{
    static atomic_uint stages;
    const struct task_code *code = task_code_of(kind);
    struct task_stage stage = {kind, code, inputs, helpers, helpers ? ++stages : 0, .context = context, .error = error};
    unsigned ranks = helpers ? messages_rank_info(helpers)->ranks : 1, threads = parallel_threads();
    size_t count, at_once = tasks_at_once(code, threads);
    tell_all_helpers(&stage, MESSAGE_TASKS_BEGIN, inputs->parameters, inputs->parameter_size);
    double start = clock_seconds();
    stage.state = code->begin(inputs, &count);
    if (helpers)
        TIMELINE_NOTE(EVENT_TASKS, kind, (double)count, code->uses_all_threads, clock_seconds() - start);
    task_board_create(&stage.board, count);
    if (code->clock != UNTIMED)
        stage_clock_set_progress(code->clock, 0);
    run_and_dispatch(&stage, at_once, tasks_dispatchers(count, at_once, ranks, threads));
    tell_all_helpers(&stage, MESSAGE_TASKS_END, NULL, 0);
    if (helpers)
        TIMELINE_NOTE(EVENT_TASKS_END, 0);
    assert(stage.failed || stage.board.done == count);
    task_board_free(&stage.board);
    code->end(stage.state);
    return !stage.failed;
}
