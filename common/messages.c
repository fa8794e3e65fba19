#include "common/messages.h"

#include <assert.h>
#include <mpi.h>
#include <semaphore.h>
#include <stdio.h>
#include <string.h>

#include "common/clock.h"
#include "common/launcher.h"
#include "common/log.h"
#include "common/mailbox.h"
#include "common/memory.h"
#include "common/rank_links.h"
#include "common/relay.h"
#include "common/signals.h"
#include "common/version.h"

static const double init_seconds = 300, overdue_seconds = 5, closing_seconds = 15;

struct messages {
    struct rank_info rank_info;
    struct mailbox inboxes[ROLES];
    struct mailbox send_queue;

    const void *payload;
    size_t payload_size;
    int mismatched_rank; /* a rank whose build differs from rank 0's, or 0 */
    sem_t initialised, closing;
    atomic_int status;

    /* Only the MPI thread uses the rest. */
    pthread_t thread;
    int *sources;             /* from relay_tree */
    struct rank_links *links; /* NULL if the builds differ */
};

static void post(struct messages *messages, enum role role, struct message message)
{
    if (message.kind == MESSAGE_SHUTDOWN)
        mailbox_clear(&messages->inboxes[role]);
    mailbox_post(&messages->inboxes[role], message);
}

static bool concerns_task_server(enum message_kind kind)
{
    return kind == MESSAGE_SCENE || kind == MESSAGE_LAYOUT || kind == MESSAGE_SHUTDOWN || kind == MESSAGE_GONE;
}

static void deliver(void *context, struct message message)
{
    struct messages *messages = context;
    bool on_rank_0 = messages->rank_info.rank == 0;
    if (message.kind >= MESSAGE_TASKS_BEGIN && message.kind <= MESSAGE_TASKS_END) {
        post(messages, ROLE_TASKS, message);
        return;
    }
    if (!on_rank_0 && concerns_task_server(message.kind))
        post(messages, ROLE_TASKS, message_share(&message));
    post(messages, on_rank_0 && message.kind > MESSAGE_SHUTDOWN ? ROLE_COORDINATOR : ROLE_WORKER, message);
}

/* Ranks must run the same build, because structs are sent as raw bytes and another build could compute other sums. */
static int find_mismatched_rank(int rank)
{
    char first[BUILD_NAME_SIZE];
    memcpy(first, build_name, sizeof first);
    MPI_Bcast(first, sizeof first, MPI_CHAR, 0, MPI_COMM_WORLD);
    int mismatched_rank = memcmp(build_name, first, sizeof first) == 0 ? 0 : rank;
    MPI_Allreduce(MPI_IN_PLACE, &mismatched_rank, 1, MPI_INT, MPI_MAX, MPI_COMM_WORLD);
    return mismatched_rank;
}

static int *agree_on_tree(const struct rank_info *rank_info)
{
    int *leaders = allocate(rank_info->ranks, sizeof *leaders);
    MPI_Allgather(&rank_info->first_on_host, 1, MPI_INT, leaders, 1, MPI_INT, MPI_COMM_WORLD);
    int *sources = relay_tree(leaders, rank_info->ranks);
    free(leaders);
    return sources;
}

static void init_mpi(struct messages *messages)
{
    struct rank_info *rank_info = &messages->rank_info;
    MPI_Comm host;
    MPI_Init_thread(NULL, NULL, MPI_THREAD_FUNNELED, &(int){0});
    MPI_Comm_rank(MPI_COMM_WORLD, &rank_info->rank);
    MPI_Comm_size(MPI_COMM_WORLD, &rank_info->ranks);
    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &host);
    MPI_Comm_rank(host, &rank_info->host_rank);
    MPI_Comm_size(host, &rank_info->host_ranks);
    rank_info->first_on_host = rank_info->rank;
    MPI_Bcast(&rank_info->first_on_host, 1, MPI_INT, 0, host);
    int size = (int)messages->payload_size;
    rank_info->host_payloads = reallocate(rank_info->host_payloads, rank_info->host_ranks, size);
    MPI_Allgather(messages->payload, size, MPI_BYTE, rank_info->host_payloads, size, MPI_BYTE, host);
    MPI_Comm_free(&host);
    messages->mismatched_rank = find_mismatched_rank(rank_info->rank);
    if (!messages->mismatched_rank)
        messages->sources = agree_on_tree(rank_info);
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
}

/* MPI_Finalize waits for every rank, and one may be lost at any moment, so a job under `--ranks` skips it. */
static void finalise_mpi(struct messages *messages)
{
    bool whole = !messages->links || rank_links_close(messages->links);
    if (getenv(GUARDED_VARIABLE))
        return;
    if (whole) {
        if (messages->links)
            rank_links_cancel_receives(messages->links);
        MPI_Finalize();
    } else if (messages->rank_info.rank == 0) {
        sem_wait(&messages->closing);
        fflush(NULL);
        MPI_Abort(MPI_COMM_WORLD, messages->status);
    }
}

static void *run_thread(void *context)
{
    struct messages *messages = context;
    init_mpi(messages);
    if (!messages->mismatched_rank)
        messages->links = rank_links_open(messages->rank_info.rank, messages->rank_info.ranks, messages->sources,
                                          &messages->send_queue, deliver, messages);
    sem_post(&messages->initialised);
    if (messages->links)
        rank_links_run(messages->links);
    finalise_mpi(messages);
    return NULL;
}

/* The user's own variables override these. On one host, probing for networks would only delay the start. */
static void suggest_settings(void)
{
    setenv("OMPI_MCA_mpi_yield_when_idle", "0", false); /* Otherwise each poll gives up a whole time slice. */
    if (launcher_has_one_host()) {
        setenv("OMPI_MCA_pml", "ob1", false);
        setenv("OMPI_MCA_btl", "self,vader", false);
    }
}

/* A stop signal ends the wait only once the ranks are overdue. Before that it is left for the bake to handle. */
static bool await_init(struct messages *messages)
{
    bool should_log = launcher_rank() == 0;
    for (double end = clock_seconds() + init_seconds; clock_seconds() < end; should_log = false) {
        struct timespec until = timespec_of(clock_seconds() + overdue_seconds);
        if (sem_clockwait(&messages->initialised, CLOCK_MONOTONIC, &until) == 0)
            return true;
        if (signals_received())
            break;
        if (should_log)
            log_line("waiting for the other ranks to start");
    }
    return false;
}

struct messages *messages_open(const void *payload, size_t payload_size, struct error *error)
{
    struct messages *messages = allocate(1, sizeof *messages);
    messages->rank_info =
        (struct rank_info){.ranks = 1, .host_ranks = 1, .host_payloads = duplicate(payload, 1, payload_size)};
    for (int role = 0; role < ROLES; role++)
        mailbox_create(&messages->inboxes[role]);
    mailbox_create(&messages->send_queue);
    if (!launcher_started_others())
        return messages;

    messages->payload = payload;
    messages->payload_size = payload_size;
    sem_init(&messages->initialised, 0, 0);
    sem_init(&messages->closing, 0, 0);
    suggest_settings();
    if (pthread_create(&messages->thread, NULL, run_thread, messages) != 0 || !await_init(messages)) {
        error_set(error, FAULT_SYSTEM,
                  "the ranks did not all start; check that every host runs lightfarm and reaches the others");
        return NULL; /* NOLINT(clang-analyzer-unix.Malloc): the thread, stuck in MPI, keeps it */
    }
    if (!messages->mismatched_rank)
        return messages;
    error_set(error, FAULT_INPUT,
              "rank %d runs another version or build of Lightfarm than rank 0, which runs %s; install the same on "
              "every host, and compare `lightfarm --version`",
              messages->mismatched_rank, build_name);
    messages_close(messages, FAULT_INPUT);
    return NULL;
}

const struct rank_info *messages_rank_info(const struct messages *messages)
{
    return &messages->rank_info;
}

void messages_send(struct messages *messages, struct message message)
{
    assert(message.rank >= 0 && message.rank < messages->rank_info.ranks);
    assert(message.rank == 0 || messages->rank_info.rank == 0); /* Workers talk only to rank 0. */
    if (message.rank == messages->rank_info.rank)
        deliver(messages, message);
    else
        mailbox_post(&messages->send_queue, message);
}

void messages_broadcast(struct messages *messages, struct message message)
{
    assert(messages->rank_info.rank == 0);
    message.rank = 0;
    deliver(messages, message);
    if (messages->rank_info.ranks == 1)
        return;
    if (message_has_arrays(message.kind))
        message_pack(&message);
    message.rank = ALL_OTHER_RANKS;
    mailbox_post(&messages->send_queue, message);
}

bool messages_receive(struct messages *messages, enum role role, double seconds, struct message *message)
{
    return mailbox_take(&messages->inboxes[role], seconds, message);
}

bool messages_end(struct messages *messages, int status)
{
    if (!messages->payload)
        return true;
    messages->status = status;
    sem_post(&messages->closing);
    /* MPI_Finalize waits for the slowest rank. A status other than 0 survives leaving without it, but only if this rank
     * leaves before the others give up. */
    struct timespec until = timespec_of(clock_seconds() + (status ? 2 * RANK_LINKS_ACK_SECONDS : closing_seconds));
    return pthread_clockjoin_np(messages->thread, NULL, CLOCK_MONOTONIC, &until) == 0;
}

void messages_close(struct messages *messages, int status)
{
    if (!messages_end(messages, status))
        return;
    for (int role = 0; role < ROLES; role++)
        mailbox_destroy(&messages->inboxes[role]);
    mailbox_destroy(&messages->send_queue);
    free(messages->rank_info.host_payloads);
    free(messages->sources);
    rank_links_free(messages->links);
    free(messages);
}
