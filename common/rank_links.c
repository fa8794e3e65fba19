#include "common/rank_links.h"

#include <assert.h>
#include <mpi.h>

#include "common/awake.h"
#include "common/log.h"
#include "common/memory.h"
#include "common/relay.h"

/* A message is sent as its struct followed by its data in pieces. That keeps within MPI's 32-bit counts, and shows
 * that a long transfer is making progress. */
enum { LARGEST_PIECE = 4 << 20 };

/* MPI does not report a frozen rank, nor before Open MPI 5 a dead one, so both are detected by missing heartbeats. */
static const double heartbeat_seconds = 0.5, silent_seconds = 5, gone_seconds = 60;

/* MPI's blocking calls spin on a core, so the thread polls instead, with exponential back-off while nothing happens.
 * Data moves only while both ends poll, so they poll fast for a while during a transfer. */
static const double shortest_sleep = 50e-6, longest_sleep = 2e-3, fast_poll_seconds = 0.05;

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

struct rank_links {
    int rank, ranks;
    struct mailbox *send_queue;
    void (*deliver)(void *context, struct message message);
    void *context;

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

static void set_liveness(struct rank_links *all, struct rank_link *link, enum message_kind liveness)
{
    if (link->liveness != liveness && link < all->links + all->watched_count)
        all->deliver(all->context, (struct message){.kind = liveness, .rank = link->rank});
    link->liveness = liveness;
}

static void break_link(struct rank_links *all, struct rank_link *link)
{
    link->broken = true;
    mailbox_clear(&link->waiting);
    set_liveness(all, link, MESSAGE_GONE);
}

static void start_transfer(struct rank_links *all, struct rank_link *link, enum link_direction direction, void *bytes,
                           size_t size)
{
    MPI_Request *request = &all->requests[(link - all->links) * DIRECTIONS + direction];
    assert(*request == MPI_REQUEST_NULL || direction == INBOUND);
    int result = direction == INBOUND ? MPI_Irecv(bytes, (int)size, MPI_BYTE, link->rank, 0, MPI_COMM_WORLD, request)
                                      : MPI_Isend(bytes, (int)size, MPI_BYTE, link->rank, 0, MPI_COMM_WORLD, request);
    if (result != MPI_SUCCESS) {
        *request = MPI_REQUEST_NULL;
        break_link(all, link);
    }
}

/* Begins the next message on an idle stream, if there is one. */
static void start_next_message(struct rank_links *all, struct rank_link *link, enum link_direction direction)
{
    struct link_stream *stream = &link->streams[direction];
    if (stream->busy || stream->ended || link->broken)
        return;
    if (direction == OUTBOUND && !mailbox_take(&link->waiting, 0, &stream->message)
        && !relay_next_piece(&all->relay, link->rank, &stream->message))
        return;
    stream->busy = true;
    stream->header_done = false;
    stream->offset = 0;
    start_transfer(all, link, direction, &stream->message, sizeof stream->message);
}

static bool is_final_message(enum message_kind kind)
{
    return kind == MESSAGE_SHUTDOWN || kind == MESSAGE_SHUTDOWN_ACK;
}

static void enqueue(struct rank_links *all, struct rank_link *link, struct message message)
{
    if (is_final_message(message.kind) || message.kind == MESSAGE_SCENE)
        mailbox_clear(&link->waiting); /* Otherwise every scene of a long session would pile up for a dead rank. */
    if (is_final_message(message.kind)) {
        all->shutting_down = true;
        all->ack_deadline = all->now + RANK_LINKS_ACK_SECONDS;
    }
    if (link->broken)
        message_release(&message);
    else
        mailbox_post(&link->waiting, message);
    start_next_message(all, link, OUTBOUND);
}

static struct rank_link *link_to(const struct rank_links *all, int rank)
{
    struct rank_link *link = all->links + (all->rank ? 0 : rank - 1);
    while (link->rank != rank)
        link++;
    assert(link < all->links + all->link_count);
    return link;
}

static void send_on_link(void *all, struct message message)
{
    enqueue(all, link_to(all, message.rank), message);
}

static void unpack_and_deliver(void *context, struct message message)
{
    struct rank_links *all = context;
    message_unpack(&message);
    all->deliver(all->context, message);
}

static void send_to_all(struct rank_links *all, struct message message)
{
    int ranks = all->ranks;
    if (message.kind == MESSAGE_SCENE || message.kind == MESSAGE_SHUTDOWN)
        relay_forget(&all->relay);
    if (relay_is_sooner(all->relay.sources, ranks, message.size)) {
        relay_broadcast(&all->relay, message);
        return;
    }
    for (message.rank = 1; message.rank < ranks; message.rank++)
        send_on_link(all, message_share(&message));
    message_release(&message);
}

static void handle_received(struct rank_links *all, struct rank_link *link, struct message message)
{
    message.rank = link->rank;
    if (message.kind == MESSAGE_SHUTDOWN)
        enqueue(all, link, (struct message){.kind = MESSAGE_SHUTDOWN_ACK});
    if (message.kind < MESSAGE_HEARTBEAT)
        relay_receive(&all->relay, message, all->now);
}

/* Continues a stream whose request has completed. */
static void advance(struct rank_links *all, struct rank_link *link, enum link_direction direction)
{
    struct link_stream *stream = &link->streams[direction];
    struct message *message = &stream->message;
    stream->last_activity = all->now;
    if (direction == INBOUND && !link->broken)
        set_liveness(all, link, MESSAGE_ALIVE);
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
        start_transfer(all, link, direction, bytes, piece);
        return;
    }
    stream->busy = false;
    stream->ended = is_final_message(message->kind);
    if (direction == INBOUND)
        handle_received(all, link, *message);
    else
        message_release(message);
    start_next_message(all, link, direction);
}

/* Returns whether any request completed. */
static bool poll_requests(struct rank_links *all, int *indices, MPI_Status *statuses)
{
    int count = 0;
    int result = MPI_Testsome(all->link_count * DIRECTIONS, all->requests, &count, indices, statuses);
    for (int i = 0; i < count; i++) {
        struct rank_link *link = &all->links[indices[i] / DIRECTIONS];
        if (result == MPI_SUCCESS || statuses[i].MPI_ERROR == MPI_SUCCESS) {
            advance(all, link, indices[i] % DIRECTIONS);
        } else {
            all->requests[indices[i]] = MPI_REQUEST_NULL;
            break_link(all, link);
        }
    }
    return count > 0;
}

/* Rank 0 sends no heartbeats to a silent rank, since they would fill buffers that all links share. */
static void check_liveness(struct rank_links *all, struct rank_link *link)
{
    const struct link_stream *in = &link->streams[INBOUND], *out = &link->streams[OUTBOUND];
    double silence = all->now - in->last_activity;
    if (silence > silent_seconds && !link->broken && !all->shutting_down)
        set_liveness(all, link, silence > gone_seconds ? MESSAGE_GONE : MESSAGE_SILENT);
    bool worthwhile = link->liveness == MESSAGE_ALIVE || link->rank == 0;
    if (worthwhile && !out->busy && !all->shutting_down && all->now - out->last_activity > heartbeat_seconds)
        enqueue(all, link, (struct message){.kind = MESSAGE_HEARTBEAT});
}

static bool is_transferring(const struct rank_links *all, const struct rank_link *link)
{
    for (const struct link_stream *stream = link->streams; stream < link->streams + DIRECTIONS; stream++)
        if (stream->busy && stream->header_done && all->now - stream->last_activity < fast_poll_seconds)
            return true;
    return false;
}

static bool has_ended(const struct rank_link *link)
{
    return link->streams[INBOUND].ended && link->streams[OUTBOUND].ended;
}

static bool is_over(const struct rank_links *all)
{
    if (!all->shutting_down && all->link_count)
        return all->rank != 0 && all->links->liveness == MESSAGE_GONE;
    for (const struct rank_link *link = all->links; link < all->links + all->watched_count; link++)
        if (!has_ended(link) && link->liveness == MESSAGE_ALIVE)
            return all->now > all->ack_deadline;
    return true;
}

/* Waits up to `seconds` for a message from another thread, and takes all that there are. Returns whether any came. */
static bool take_send_queue(struct rank_links *all, double seconds)
{
    struct message message;
    bool any = mailbox_take(all->send_queue, seconds, &message);
    all->now = awake_seconds(&all->clock);
    for (bool more = any; more; more = mailbox_take(all->send_queue, 0, &message))
        if (message.rank == ALL_OTHER_RANKS)
            send_to_all(all, message);
        else
            send_on_link(all, message);
    return any;
}

/* Call this only when no request has completed, or this thread's own delays would be blamed on other ranks. Returns
 * whether a transfer is under way. */
static bool review_links(struct rank_links *all)
{
    bool transferring = false;
    relay_review(&all->relay, all->now);
    for (int i = 0; i < all->link_count; i++) {
        if (i < all->watched_count)
            check_liveness(all, &all->links[i]);
        transferring |= is_transferring(all, &all->links[i]);
    }
    return transferring;
}

void rank_links_run(struct rank_links *all)
{
    int *indices = allocate(all->link_count * DIRECTIONS, sizeof *indices);
    MPI_Status *statuses = allocate(all->link_count * DIRECTIONS, sizeof *statuses);
    for (double sleep_time = 0; !is_over(all);) {
        bool active = take_send_queue(all, sleep_time);
        active |= poll_requests(all, indices, statuses);
        for (int i = 0; active && all->relay.block_count && i < all->link_count; i++)
            start_next_message(all, &all->links[i], OUTBOUND); /* There may be a new piece for it. */
        sleep_time = active              ? 0
                     : review_links(all) ? shortest_sleep
                                         : fmin(fmax(2 * sleep_time, shortest_sleep), longest_sleep);
    }
    free(indices);
    free(statuses);
}

static void open_link(struct rank_links *all, int rank)
{
    int index = all->link_count++;
    all->links[index] = (struct rank_link){.rank = rank, .liveness = MESSAGE_ALIVE};
    mailbox_create(&all->links[index].waiting);
    all->requests[index * DIRECTIONS + OUTBOUND] = MPI_REQUEST_NULL;
    start_next_message(all, &all->links[index], INBOUND);
}

struct rank_links *rank_links_open(int own, int ranks, const int *sources, struct mailbox *send_queue,
                                   void (*deliver)(void *context, struct message message), void *context)
{
    struct rank_links *all = allocate(1, sizeof *all);
    *all = (struct rank_links){own, ranks, send_queue, deliver, .context = context};
    all->relay = (struct relay){own, ranks, sources, send_on_link, unpack_and_deliver, .context = all};
    relay_start(&all->relay);
    all->watched_count = own ? 1 : ranks - 1;
    all->links = allocate(ranks, sizeof *all->links);
    all->requests = allocate(ranks * DIRECTIONS, sizeof(MPI_Request));
    for (int rank = 0; rank < ranks; rank++)
        if (rank != own && (own == 0 || rank == 0 || sources[own] == rank || sources[rank] == own))
            open_link(all, rank);
    return all;
}

bool rank_links_close(struct rank_links *all)
{
    bool whole = true;
    for (int i = 0; i < all->link_count; i++) {
        struct rank_link *link = &all->links[i];
        bool cut_short = i < all->watched_count && !has_ended(link);
        if (link->rank && cut_short && link->liveness == MESSAGE_ALIVE)
            log_line("warning: rank %d has stopped answering; none of its work is missing", link->rank);
        whole &= !cut_short;
        mailbox_destroy(&link->waiting);
    }
    relay_free(&all->relay);
    return whole;
}

void rank_links_cancel_receives(struct rank_links *all)
{
    for (int i = all->watched_count; i < all->link_count; i++) {
        MPI_Request *request = &all->requests[i * DIRECTIONS + INBOUND];
        if (*request != MPI_REQUEST_NULL && MPI_Cancel(request) == MPI_SUCCESS)
            MPI_Request_free(request);
    }
}

void rank_links_free(struct rank_links *all)
{
    if (!all)
        return;
    free(all->links);
    free(all->requests);
    free(all);
}
