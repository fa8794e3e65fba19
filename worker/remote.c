#include "worker/remote.h"

#include <string.h>
#include <unistd.h>

#include "common/awake.h"
#include "common/log.h"
#include "common/memory.h"
#include "common/parallel.h"
#include "common/pinned.h"
#include "common/timeline.h"

static const double hung_seconds = 120;

struct remote {
    struct messages *messages;
    struct worker_options options;
    struct worker *worker; /* NULL if it would not open */
    struct error failure;  /* why it cannot trace this scene, if it cannot */
    struct async_task loading;
    struct error load_failure;                  /* written by that task */
    struct message scene, guide, layout, cache; /* These own the arrays that the worker reads. */
    atomic_uint run, leases_out;
    _Atomic double busy_since; /* the time of the latest answer, or of the lease that ended an idle spell */

    /* A worker that has hung may wake at any time. Until it has given back its leases, its answers are dropped, and
     * nothing that it reads is changed or freed, this struct included. The lock is held to set this, and to answer. */
    bool hung;
    pthread_mutex_t hung_lock;

    struct awake_clock clock;
    double last_progress, seen_busy_since;
};

static void send_to_coordinator(struct remote *remote, enum message_kind kind, const void *data, size_t size)
{
    messages_send(remote->messages,
                  (struct message){
                      .kind = kind, .run = remote->run, .size = size, .data = size ? duplicate(data, 1, size) : NULL});
}

static void send_answer(struct remote *remote, struct lease *lease, const struct error *failure)
{
    double now = clock_seconds(), seconds = now - atomic_exchange(&remote->busy_since, now);
    if (failure) {
        send_to_coordinator(remote, MESSAGE_FAILURE, failure, sizeof *failure);
    } else {
        messages_send(remote->messages,
                      (struct message){.kind = MESSAGE_ANSWER,
                                       .run = remote->run,
                                       .answer_header = {lease->spec.id, lease->rays, fmax(seconds, 0)},
                                       .size = lease_answer_size(&lease->spec, remote->scene.scene.settings.layers),
                                       .data = lease->answer});
        lease->answer = NULL;
    }
}

static void answered(void *context, struct lease *lease, const struct error *failure)
{
    struct remote *remote = context;
    pthread_mutex_lock(&remote->hung_lock);
    if (!remote->hung)
        send_answer(remote, lease, failure);
    pthread_mutex_unlock(&remote->hung_lock);
    lease_destroy(lease);
    remote->leases_out--;
}

static void send_introduction(struct remote *remote)
{
    struct introduction introduction = {0};
    gethostname(introduction.host, sizeof introduction.host - 1);
    if (remote->worker)
        introduction.description = worker_describe(remote->worker);
    send_to_coordinator(remote, MESSAGE_OPENED, &introduction, sizeof introduction);
}

static void set_hung(struct remote *remote, bool hung)
{
    pthread_mutex_lock(&remote->hung_lock);
    remote->hung = hung;
    pthread_mutex_unlock(&remote->hung_lock);
}

/* Rank 0's worker borrows the coordinator's arrays. Pinning keeps them from being freed under a hung device. */
static void pin_borrowed_arrays(const struct remote *remote)
{
#define PIN_SCENE_ARRAY(type, name, count) pin_array(remote->scene.scene.name);
#define PIN_GUIDE_ARRAY(type, name, count) pin_array(remote->guide.guide.name);
#define PIN_LAYOUT_ARRAY(type, name, count) pin_array(remote->layout.layout.name);
    if (messages_rank_info(remote->messages)->rank == 0) {
        SCENE_ARRAYS(PIN_SCENE_ARRAY)
        GUIDE_ARRAYS(PIN_GUIDE_ARRAY)
        LAYOUT_ARRAYS(PIN_LAYOUT_ARRAY)
    }
}

/* Reports a device that has had leases for too long without answering. It is left open, since closing it would hang
 * too. */
static void check_for_hang(struct remote *remote)
{
    double now = awake_seconds(&remote->clock), busy_since = remote->busy_since;
    if (!remote->leases_out || busy_since != remote->seen_busy_since)
        remote->last_progress = now;
    remote->seen_busy_since = busy_since;
    if (!remote->worker || remote->hung || now - remote->last_progress < hung_seconds)
        return;
    struct worker_description description = worker_describe(remote->worker);
    if (strcmp(description.backend, "cpu") == 0)
        return;
    error_set(&remote->failure, FAULT_SYSTEM, "%s has not answered for %.0f seconds", description.device, hung_seconds);
    set_hung(remote, true);
    pin_borrowed_arrays(remote);
    send_to_coordinator(remote, MESSAGE_FAILURE, &remote->failure, sizeof remote->failure);
}

/* Waits until no lease is out. Returns false if the worker has hung instead. */
static bool await_answers(struct remote *remote)
{
    for (; !remote->hung && remote->leases_out; check_for_hang(remote))
        sleep_seconds(1e-3);
    if (remote->leases_out)
        return false;
    async_wait(&remote->loading);
    set_hung(remote, false);
    return true;
}

/* Replaces a message whose arrays the worker reads. If the worker has hung, drops the new one and returns false. */
static bool replace_message(struct remote *remote, struct message *kept, struct message message)
{
    bool idle = await_answers(remote);
    message_release(idle ? kept : &message);
    if (idle)
        *kept = message;
    return idle;
}

static void load_scene(struct remote *remote)
{
    remote->failure = (struct error){0};
    if (!remote->worker)
        remote->worker = worker_create(&remote->options, &remote->failure);
    if (remote->worker)
        worker_load_scene(remote->worker, &remote->scene.scene, &remote->failure);
}

static void load_guide(struct remote *remote)
{
    if (!remote->failure.fault && worker_load_guide(remote->worker, &remote->guide.guide, &remote->failure))
        send_introduction(remote); /* It may have fallen back to the CPU, or come back from it. */
}

static void *run_layout_load(void *context)
{
    struct remote *remote = context;
    worker_load_layout(remote->worker, &remote->layout.layout, &remote->load_failure);
    remote->leases_out--;
    return NULL;
}

static void *run_cache_load(void *context)
{
    struct remote *remote = context;
    worker_load_cache_phase(remote->worker, remote->cache.cache, &remote->load_failure);
    remote->leases_out--;
    return NULL;
}

/* A device may hang in an upload, or in the calibration wave of a new layout. So a load is watched as if it were a
 * lease. Returns false if it has hung, which check_for_hang then reports. */
static bool load_under_watch(struct remote *remote, void *(*load)(void *context))
{
    remote->load_failure = (struct error){0};
    remote->leases_out++;
    remote->busy_since = clock_seconds();
    remote->loading = async_start(load, remote);
    if (!await_answers(remote))
        return false;
    remote->failure = remote->load_failure;
    return true;
}

static void load_layout(struct remote *remote)
{
    if (load_under_watch(remote, run_layout_load) && !remote->failure.fault)
        send_introduction(remote); /* It may have left out a device. */
}

/* A worker that has hung reports its failure again. So does one that has woken since, because it missed the scene. */
static void begin_run(struct remote *remote, struct message layout)
{
    replace_message(remote, &remote->layout, layout);
    remote->run = layout.run;
    if (!remote->failure.fault && remote->guide.kind != MESSAGE_GUIDE)
        return; /* This layout is for the tasks alone. */
    if (!remote->failure.fault)
        load_layout(remote);
    if (!remote->failure.fault)
        send_to_coordinator(remote, MESSAGE_READY, NULL, 0);
    else
        send_to_coordinator(remote, MESSAGE_FAILURE, &remote->failure, sizeof remote->failure);
}

/* The leases that are out read the cache, so they end first. */
static void load_cache_phase(struct remote *remote, struct message message)
{
    if (!replace_message(remote, &remote->cache, message) || remote->failure.fault
        || !load_under_watch(remote, run_cache_load))
        return;
    message_release(&remote->cache);
    if (remote->failure.fault)
        send_to_coordinator(remote, MESSAGE_FAILURE, &remote->failure, sizeof remote->failure);
}

static void submit(struct remote *remote, struct message message)
{
    struct lease lease = {.spec = message.spec, .items = message.data};
    if (remote->failure.fault) {
        message_release(&message);
        return;
    }
    if (remote->leases_out++ == 0)
        remote->busy_since = clock_seconds();
    worker_submit(remote->worker, duplicate(&lease, 1, sizeof lease));
}

static void handle_message(struct remote *remote, struct message message)
{
    double start = clock_seconds();
    switch (message.kind) {
    case MESSAGE_SCENE:
        if (replace_message(remote, &remote->scene, message))
            load_scene(remote);
        break;
    case MESSAGE_GUIDE:
        if (replace_message(remote, &remote->guide, message))
            load_guide(remote);
        break;
    case MESSAGE_LAYOUT:
        begin_run(remote, message);
        break;
    case MESSAGE_CACHE:
        load_cache_phase(remote, message);
        break;
    case MESSAGE_LEASE:
        submit(remote, message);
        break;
    case MESSAGE_UNLOAD:
        replace_message(remote, &remote->scene, (struct message){0});
        replace_message(remote, &remote->guide, (struct message){0});
        replace_message(remote, &remote->layout, (struct message){0});
        send_to_coordinator(remote, MESSAGE_UNLOADED, NULL, 0);
        break;
    default:
        break;
    }
    if (message_has_arrays(message.kind) && message.kind != MESSAGE_CACHE)
        TIMELINE_NOTE(EVENT_LOADED, message.kind, clock_seconds() - start);
}

void remote_serve(struct messages *messages, struct worker_options options)
{
    struct remote *remote = allocate(1, sizeof *remote);
    options.answered = answered;
    options.context = remote;
    *remote = (struct remote){.messages = messages, .options = options, .hung_lock = PTHREAD_MUTEX_INITIALIZER};
    remote->worker = worker_create(&options, &remote->failure);
    send_introduction(remote);
    TIMELINE_NOTE(EVENT_OPENED, 0);

    struct message message = {0};
    for (; message.kind != MESSAGE_SHUTDOWN && message.kind != MESSAGE_GONE; check_for_hang(remote))
        if (messages_receive(messages, ROLE_WORKER, 0.5, &message))
            handle_message(remote, message);
    if (message.kind == MESSAGE_GONE)
        log_line("rank %d: the coordinator is gone; leaving", messages_rank_info(messages)->rank);
    if (!await_answers(remote)) {
        pin_array(remote);
        return;
    }
    worker_destroy(remote->worker);
    message_release(&remote->scene);
    message_release(&remote->guide);
    message_release(&remote->layout);
    message_release(&remote->cache);
    free(remote);
}
