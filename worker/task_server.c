#include "worker/task_server.h"

#include "common/parallel.h"
#include "common/tasks/tasks.h"

struct task_server {
    struct messages *messages;
    unsigned threads;
    struct message scene, layout; /* These keep the arrays that the tasks read, after the worker has unloaded them. */
    struct occluders occluders;   /* of that scene */
    unsigned scenes;              /* so far */

    /* Of the stage under way: */
    const struct task_code *code;
    void *state;
    pthread_mutex_t receive_lock; /* It guards what follows. */
    bool ended;
    struct message ending; /* the first message that was no task */
};

static struct message await_message(struct messages *messages)
{
    struct message message;
    while (!messages_receive(messages, ROLE_TASKS, 60, &message))
        continue;
    return message;
}

static bool await_task(struct task_server *server, struct message *task)
{
    pthread_mutex_lock(&server->receive_lock);
    if (!server->ended) {
        *task = server->ending = await_message(server->messages);
        server->ended = task->kind != MESSAGE_TASK;
    }
    bool is_task = !server->ended;
    pthread_mutex_unlock(&server->receive_lock);
    return is_task;
}

/* Rank 0 runs a task that has failed here again, and reports the failure if it has one too. */
static void run_tasks(void *context, size_t first, size_t end)
{
    struct task_server *server = context;
    (void)first, (void)end;
    for (struct message task; await_task(server, &task); message_release(&task)) {
        struct task_data input = task_data_unpack((struct bytes){task.data, task.size}), result = {0};
        if (!server->code->run(server->state, task.task.number, &input, &result, &(struct error){0}))
            continue;
        struct bytes block = task_data_pack(&result);
        task_data_free(&result);
        messages_send(server->messages, (struct message){MESSAGE_TASK_RESULT, 0, task.run,
                                                         .task = {.number = task.task.number, .wanted = 1},
                                                         .size = block.size, .data = block.data});
    }
}

/* Returns the message that ended the stage. */
static struct message serve_stage(struct task_server *server, const struct message *begin)
{
    const struct task_inputs inputs = {&server->occluders, server->layout.data ? &server->layout.layout : NULL,
                                       begin->data, begin->size};
    const struct task_code *code = server->code = task_code_of(begin->task.kind);
    server->state = code->begin(&inputs, &(size_t){0});
    unsigned at_once = tasks_at_once(code, server->threads);
    server->ended = false;
    messages_send(server->messages, (struct message){MESSAGE_TASKS_READY, 0, begin->run,
                                                     .task.wanted = tasks_held(code, server->threads)});
    parallel_for(at_once, 1, run_tasks, server);
    code->end(server->state);
    return server->ending;
}

/* A rank that cannot build the BVH leaves the tasks to the others. */
static bool prepare_to_serve(struct task_server *server)
{
    return server->threads && server->scene.data
           && (server->occluders.tracer
               || occluders_create(&server->occluders, &server->scene.scene, &(struct error){0}));
}

static void unload(struct task_server *server)
{
    occluders_free(&server->occluders);
    message_release(&server->scene);
    message_release(&server->layout);
}

/* Takes the message, and returns the next. */
static struct message handle_message(struct task_server *server, struct message message)
{
    if (message.kind == MESSAGE_SCENE)
        unload(server);
    if (message.kind == MESSAGE_SCENE || message.kind == MESSAGE_LAYOUT) {
        struct message *kept = message.kind == MESSAGE_SCENE ? &server->scene : &server->layout;
        message_release(kept);
        *kept = message;
        /* Rank 0 builds the same BVH now, and then has tasks. It prepares a later scene alone. */
        if (message.kind == MESSAGE_SCENE && ++server->scenes == 1)
            prepare_to_serve(server);
        return await_message(server->messages);
    }
    struct message next = message.kind == MESSAGE_TASKS_BEGIN && prepare_to_serve(server)
                              ? serve_stage(server, &message)
                              : await_message(server->messages);
    message_release(&message);
    return next;
}

void task_server_run(struct messages *messages, unsigned threads)
{
    struct task_server server = {messages, threads, .receive_lock = PTHREAD_MUTEX_INITIALIZER};
    struct message message = await_message(messages);
    while (message.kind != MESSAGE_SHUTDOWN && message.kind != MESSAGE_GONE)
        message = handle_message(&server, message);
    unload(&server);
}
