#include "common/messages.h"

#include <assert.h>
#include <mpi.h>
#include <semaphore.h>
#include <stdio.h>
#include <string.h>

#include "common/awake.h"
#include "common/launcher.h"
#include "common/log.h"
#include "common/mailbox.h"
#include "common/memory.h"
#include "common/relay.h"
#include "common/signals.h"
#include "common/version.h"

/* A message is sent as its struct followed by its data in pieces. That keeps within MPI's 32-bit counts, and shows
 * that a long transfer is making progress. */
enum { LARGEST_PIECE = 4 << 20 };

/* MPI does not report a frozen rank, nor before Open MPI 5 a dead one, so both are detected by missing heartbeats. */
static const double heartbeat_seconds = 0.5, silent_seconds = 5, gone_seconds = 60;
static const double init_seconds = 300, ack_seconds = 2, closing_seconds = 15;

/* MPI's blocking calls spin on a core, so the thread polls instead, with exponential back-off while nothing happens.
 * Data moves only while both ends poll, so they poll fast for a while during a transfer. */
static const double shortest_sleep = 50e-6, longest_sleep = 2e-3, fast_poll_seconds = 0.05;

enum { ALL_OTHER_RANKS = -1 }; /* the destination of a broadcast in the queue of the MPI thread */

enum link_direction { INBOUND, OUTBOUND, DIRECTIONS };

/* One direction of a link. It has one MPI request at a time. */
struct link_stream {
    struct message message;
    bool busy, header_done;
    bool ended;      /* it has carried the shutdown message or its acknowledgement */
    uint64_t offset; /* where the current piece ends in the data */
    double last_activity;
};

struct rank_link {
    int rank;
    enum message_kind liveness; /* MESSAGE_ALIVE, MESSAGE_SILENT or MESSAGE_GONE */
    bool broken;
    struct link_stream streams[DIRECTIONS];
    struct mailbox waiting;
};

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
    int *sources; /* from relay_tree */
    struct relay relay;
    /* Rank 0 has a link to every other rank. Those have one to rank 0, and then any to their neighbours in the relay's
     * tree, which have no heartbeats and no part in the shutdown. */
    struct rank_link *links;
    int link_count, watched_count; /* the first so many links have rank 0 at one end */
    MPI_Request *requests;         /* [link][direction] */
    struct awake_clock clock;
    double now;
    bool shutting_down;
    double ack_deadline;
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

static void deliver(struct messages *messages, struct message message)
{
    bool on_rank_0 = messages->rank_info.rank == 0;
    if (message.kind >= MESSAGE_TASKS_BEGIN && message.kind <= MESSAGE_TASKS_END) {
        post(messages, ROLE_TASKS, message);
        return;
    }
    if (!on_rank_0 && concerns_task_server(message.kind))
        post(messages, ROLE_TASKS, message_share(&message));
    post(messages, on_rank_0 && message.kind > MESSAGE_SHUTDOWN ? ROLE_COORDINATOR : ROLE_WORKER, message);
}

static void set_liveness(struct messages *messages, struct rank_link *link, enum message_kind liveness)
{
    if (link->liveness != liveness && link < messages->links + messages->watched_count)
        deliver(messages, (struct message){.kind = liveness, .rank = link->rank});
    link->liveness = liveness;
}

static void break_link(struct messages *messages, struct rank_link *link)
{
    link->broken = true;
    mailbox_clear(&link->waiting);
    set_liveness(messages, link, MESSAGE_GONE);
}

static void start_transfer(struct messages *messages, struct rank_link *link, enum link_direction direction,
                           void *bytes, size_t size)
{
    MPI_Request *request = &messages->requests[(link - messages->links) * DIRECTIONS + direction];
    assert(*request == MPI_REQUEST_NULL || direction == INBOUND);
    int result = direction == INBOUND ? MPI_Irecv(bytes, (int)size, MPI_BYTE, link->rank, 0, MPI_COMM_WORLD, request)
                                      : MPI_Isend(bytes, (int)size, MPI_BYTE, link->rank, 0, MPI_COMM_WORLD, request);
    if (result != MPI_SUCCESS) {
        *request = MPI_REQUEST_NULL;
        break_link(messages, link);
    }
}

/* Begins the next message on an idle stream, if there is one. */
static void start_next_message(struct messages *messages, struct rank_link *link, enum link_direction direction)
{
    struct link_stream *stream = &link->streams[direction];
    if (stream->busy || stream->ended || link->broken)
        return;
    if (direction == OUTBOUND && !mailbox_take(&link->waiting, 0, &stream->message)
        && !relay_next_piece(&messages->relay, link->rank, &stream->message))
        return;
    stream->busy = true;
    stream->header_done = false;
    stream->offset = 0;
    start_transfer(messages, link, direction, &stream->message, sizeof stream->message);
}

static bool is_final_message(enum message_kind kind)
{
    return kind == MESSAGE_SHUTDOWN || kind == MESSAGE_SHUTDOWN_ACK;
}

static void enqueue(struct messages *messages, struct rank_link *link, struct message message)
{
    if (is_final_message(message.kind) || message.kind == MESSAGE_SCENE)
        mailbox_clear(&link->waiting); /* Otherwise every scene of a long session would pile up for a dead rank. */
    if (is_final_message(message.kind)) {
        messages->shutting_down = true;
        messages->ack_deadline = messages->now + ack_seconds;
    }
    if (link->broken)
        message_release(&message);
    else
        mailbox_post(&link->waiting, message);
    start_next_message(messages, link, OUTBOUND);
}

static struct rank_link *link_to(const struct messages *messages, int rank)
{
    struct rank_link *link = messages->links + (messages->rank_info.rank ? 0 : rank - 1);
    while (link->rank != rank)
        link++;
    assert(link < messages->links + messages->link_count);
    return link;
}

static void send_on_link(void *messages, struct message message)
{
    enqueue(messages, link_to(messages, message.rank), message);
}

static void unpack_and_deliver(void *messages, struct message message)
{
    message_unpack(&message);
    deliver(messages, message);
}

static void send_to_all(struct messages *messages, struct message message)
{
    int ranks = messages->rank_info.ranks;
    if (message.kind == MESSAGE_SCENE || message.kind == MESSAGE_SHUTDOWN)
        relay_forget(&messages->relay);
    if (relay_is_sooner(messages->sources, ranks, message.size)) {
        relay_broadcast(&messages->relay, message);
        return;
    }
    for (message.rank = 1; message.rank < ranks; message.rank++)
        send_on_link(messages, message_share(&message));
    message_release(&message);
}

static void handle_received(struct messages *messages, struct rank_link *link, struct message message)
{
    message.rank = link->rank;
    if (message.kind == MESSAGE_SHUTDOWN)
        enqueue(messages, link, (struct message){.kind = MESSAGE_SHUTDOWN_ACK});
    if (message.kind < MESSAGE_HEARTBEAT)
        relay_receive(&messages->relay, message, messages->now);
}

/* Continues a stream whose request has completed. */
static void advance(struct messages *messages, struct rank_link *link, enum link_direction direction)
{
    struct link_stream *stream = &link->streams[direction];
    struct message *message = &stream->message;
    stream->last_activity = messages->now;
    if (direction == INBOUND && !link->broken)
        set_liveness(messages, link, MESSAGE_ALIVE);
    if (direction == INBOUND && !stream->header_done) {
        message->data = message->size ? reallocate(NULL, message->size, 1) : NULL;
        message->data_offset = 0;
        message->reference_count = NULL;
    }
    stream->header_done = true;
    if (stream->offset < message->size) {
        size_t piece = message->size - stream->offset < LARGEST_PIECE ? message->size - stream->offset : LARGEST_PIECE;
        char *bytes = (char *)message->data + message->data_offset + stream->offset;
        stream->offset += piece;
        start_transfer(messages, link, direction, bytes, piece);
        return;
    }
    stream->busy = false;
    stream->ended = is_final_message(message->kind);
    if (direction == INBOUND)
        handle_received(messages, link, *message);
    else
        message_release(message);
    start_next_message(messages, link, direction);
}

/* Returns whether any request completed. */
static bool poll_requests(struct messages *messages, int *indices, MPI_Status *statuses)
{
    int count = 0;
    int result = MPI_Testsome(messages->link_count * DIRECTIONS, messages->requests, &count, indices, statuses);
    for (int i = 0; i < count; i++) {
        struct rank_link *link = &messages->links[indices[i] / DIRECTIONS];
        if (result == MPI_SUCCESS || statuses[i].MPI_ERROR == MPI_SUCCESS) {
            advance(messages, link, indices[i] % DIRECTIONS);
        } else {
            messages->requests[indices[i]] = MPI_REQUEST_NULL;
            break_link(messages, link);
        }
    }
    return count > 0;
}

/* Rank 0 sends no heartbeats to a silent rank, since they would fill buffers that all links share. */
static void check_liveness(struct messages *messages, struct rank_link *link)
{
    const struct link_stream *in = &link->streams[INBOUND], *out = &link->streams[OUTBOUND];
    double silence = messages->now - in->last_activity;
    if (silence > silent_seconds && !link->broken && !messages->shutting_down)
        set_liveness(messages, link, silence > gone_seconds ? MESSAGE_GONE : MESSAGE_SILENT);
    bool worthwhile = link->liveness == MESSAGE_ALIVE || link->rank == 0;
    if (worthwhile && !out->busy && !messages->shutting_down && messages->now - out->last_activity > heartbeat_seconds)
        enqueue(messages, link, (struct message){.kind = MESSAGE_HEARTBEAT});
}

static bool is_transferring(const struct messages *messages, const struct rank_link *link)
{
    for (const struct link_stream *stream = link->streams; stream < link->streams + DIRECTIONS; stream++)
        if (stream->busy && stream->header_done && messages->now - stream->last_activity < fast_poll_seconds)
            return true;
    return false;
}

static bool has_ended(const struct rank_link *link)
{
    return link->streams[INBOUND].ended && link->streams[OUTBOUND].ended;
}

static bool is_over(const struct messages *messages)
{
    if (!messages->shutting_down && messages->link_count)
        return messages->rank_info.rank != 0 && messages->links->liveness == MESSAGE_GONE;
    for (const struct rank_link *link = messages->links; link < messages->links + messages->watched_count; link++)
        if (!has_ended(link) && link->liveness == MESSAGE_ALIVE)
            return messages->now > messages->ack_deadline;
    return true;
}

/* Waits up to `seconds` for a message from another thread, and takes all that there are. Returns whether any came. */
static bool take_send_queue(struct messages *messages, double seconds)
{
    struct message message;
    bool any = mailbox_take(&messages->send_queue, seconds, &message);
    messages->now = awake_seconds(&messages->clock);
    for (bool more = any; more; more = mailbox_take(&messages->send_queue, 0, &message))
        if (message.rank == ALL_OTHER_RANKS)
            send_to_all(messages, message);
        else
            send_on_link(messages, message);
    return any;
}

/* Call this only when no request has completed, or this thread's own delays would be blamed on other ranks. Returns
 * whether a transfer is under way. */
static bool review_links(struct messages *messages)
{
    bool transferring = false;
    relay_review(&messages->relay, messages->now);
    for (int i = 0; i < messages->link_count; i++) {
        if (i < messages->watched_count)
            check_liveness(messages, &messages->links[i]);
        transferring |= is_transferring(messages, &messages->links[i]);
    }
    return transferring;
}

static void run_message_loop(struct messages *messages)
{
    int *indices = allocate(messages->link_count * DIRECTIONS, sizeof *indices);
    MPI_Status *statuses = allocate(messages->link_count * DIRECTIONS, sizeof *statuses);
    for (double sleep_time = 0; !is_over(messages);) {
        bool active = take_send_queue(messages, sleep_time);
        active |= poll_requests(messages, indices, statuses);
        for (int i = 0; active && messages->relay.block_count && i < messages->link_count; i++)
            start_next_message(messages, &messages->links[i], OUTBOUND); /* There may be a new piece for it. */
        sleep_time = active                   ? 0
                     : review_links(messages) ? shortest_sleep
                                              : fmin(fmax(2 * sleep_time, shortest_sleep), longest_sleep);
    }
    free(indices);
    free(statuses);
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

static void open_link(struct messages *messages, int rank)
{
    int index = messages->link_count++;
    messages->links[index] = (struct rank_link){.rank = rank, .liveness = MESSAGE_ALIVE};
    mailbox_create(&messages->links[index].waiting);
    messages->requests[index * DIRECTIONS + OUTBOUND] = MPI_REQUEST_NULL;
    start_next_message(messages, &messages->links[index], INBOUND);
}

static void open_links(struct messages *messages)
{
    int own = messages->rank_info.rank, ranks = messages->rank_info.ranks;
    const int *sources = messages->sources;
    messages->relay = (struct relay){own, ranks, sources, send_on_link, unpack_and_deliver, .context = messages};
    relay_start(&messages->relay);
    messages->watched_count = own ? 1 : ranks - 1;
    messages->links = allocate(ranks, sizeof *messages->links);
    messages->requests = allocate(ranks * DIRECTIONS, sizeof(MPI_Request));
    for (int rank = 0; rank < ranks; rank++)
        if (rank != own && (own == 0 || rank == 0 || sources[own] == rank || sources[rank] == own))
            open_link(messages, rank);
}

/* Returns whether every link with rank 0 has ended in good order. */
static bool close_links(struct messages *messages)
{
    bool whole = true;
    for (int i = 0; i < messages->link_count; i++) {
        struct rank_link *link = &messages->links[i];
        bool cut_short = i < messages->watched_count && !has_ended(link);
        if (link->rank && cut_short && link->liveness == MESSAGE_ALIVE)
            log_line("warning: rank %d has stopped answering; none of its work is missing", link->rank);
        whole &= !cut_short;
        mailbox_destroy(&link->waiting);
    }
    if (messages->sources)
        relay_free(&messages->relay);
    return whole;
}

/* A link between two workers still waits for its next message. */
static void cancel_receives(struct messages *messages)
{
    for (int i = messages->watched_count; i < messages->link_count; i++) {
        MPI_Request *request = &messages->requests[i * DIRECTIONS + INBOUND];
        if (*request != MPI_REQUEST_NULL && MPI_Cancel(request) == MPI_SUCCESS)
            MPI_Request_free(request);
    }
}

/* MPI_Finalize waits for every rank, and one may be lost at any moment, so a job under `--ranks` skips it. */
static void finalise_mpi(struct messages *messages)
{
    bool whole = close_links(messages);
    if (getenv(GUARDED_VARIABLE))
        return;
    if (whole) {
        cancel_receives(messages);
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
        open_links(messages);
    sem_post(&messages->initialised);
    run_message_loop(messages);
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
        struct timespec until = timespec_of(clock_seconds() + silent_seconds);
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
    struct timespec until = timespec_of(clock_seconds() + (status ? 2 * ack_seconds : closing_seconds));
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
    free(messages->links);
    free(messages->requests);
    free(messages);
}
