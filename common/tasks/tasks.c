#include "common/tasks/tasks.h"

#include <assert.h>

#include "common/messages.h"
#include "common/parallel.h"
#include "common/tasks/task_board.h"

struct task_stage {
    enum task_kind kind;
    const struct task_inputs *inputs;
    struct messages *helpers;
    uint32_t id; /* tells its messages from those that are left over from an earlier stage */
    void *state, *output;
    struct task_board board;
    atomic_bool ended;
};

const struct task_code *task_code_of(enum task_kind kind)
{
    static const struct task_code *const codes[TASK_KINDS] = {
        [TASKS_THIN_WALLS] = &thin_wall_tasks, [TASKS_SURVEY] = &survey_tasks};
    assert(kind < TASK_KINDS);
    return codes[kind];
}

static void store_if_first(struct task_stage *stage, size_t task, struct bytes result)
{
    const struct task_code *code = task_code_of(stage->kind);
    size_t done = task_board_finish(&stage->board, task);
    if (!done)
        return;
    code->store(stage->state, task, result, stage->output);
    stage_clock_set_progress(code->clock, (double)done / (double)stage->board.count);
}

static void run_own_tasks(void *context, size_t first, size_t end)
{
    struct task_stage *stage = context;
    (void)first, (void)end;
    for (size_t task; task_board_take(&stage->board, &task);) {
        struct bytes result = task_code_of(stage->kind)->run(stage->state, task);
        store_if_first(stage, task, result);
        free(result.data);
    }
}

static void tell_all_helpers(const struct task_stage *stage, enum message_kind kind, const void *data, size_t size)
{
    for (int rank = 1; rank < messages_rank_info(stage->helpers)->ranks; rank++)
        messages_send(stage->helpers, (struct message){kind, rank, stage->id, .task.kind = stage->kind, .size = size,
                                                       .data = size ? duplicate(data, 1, size) : NULL});
}

static void answer_helper(struct task_stage *stage, const struct message *message)
{
    if (message->kind == MESSAGE_TASK_RESULT)
        store_if_first(stage, message->task.number, (struct bytes){message->data, message->size});
    size_t task;
    for (uint32_t i = 0; i < message->task.wanted && task_board_lend(&stage->board, &task); i++)
        messages_send(stage->helpers, (struct message){MESSAGE_TASK, message->rank, stage->id, .task.number = task});
}

static void *dispatch(void *context)
{
    struct task_stage *stage = context;
    tell_all_helpers(stage, MESSAGE_TASKS_BEGIN, stage->inputs->parameters, stage->inputs->parameter_size);
    for (struct message message; !stage->ended;)
        if (messages_receive(stage->helpers, ROLE_TASKS, 1, &message)) {
            if (message.run == stage->id)
                answer_helper(stage, &message);
            message_release(&message);
        }
    tell_all_helpers(stage, MESSAGE_TASKS_END, NULL, 0);
    return NULL;
}

/* A helper first builds a BVH of its own, which a few tasks would not repay. */
static bool is_worth_sharing(const struct task_stage *stage)
{
    return stage->helpers && messages_rank_info(stage->helpers)->ranks > 1
           && stage->board.count > 2 * (size_t)parallel_threads();
}

void tasks_run(enum task_kind kind, const struct task_inputs *inputs, struct messages *helpers, void *output)
{
    static atomic_uint stages;
    struct task_stage stage = {kind, inputs, helpers, ++stages, .output = output};
    size_t count;
    stage.state = task_code_of(kind)->begin(inputs, &count);
    task_board_create(&stage.board, count);
    pthread_t dispatcher;
    bool shared = is_worth_sharing(&stage) && pthread_create(&dispatcher, NULL, dispatch, &stage) == 0;
    parallel_for(count < parallel_threads() ? count : parallel_threads(), 1, run_own_tasks, &stage);
    if (shared) {
        stage.ended = true;
        messages_send(helpers, (struct message){.kind = MESSAGE_TASKS_READY}); /* It only wakes the dispatcher. */
        pthread_join(dispatcher, NULL);
    }
    assert(stage.board.done == count);
    task_board_free(&stage.board);
    task_code_of(kind)->end(stage.state);
}
