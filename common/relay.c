#include "common/relay.h"

#include <assert.h>
#include <string.h>

#include "common/memory.h"

/* Less than this is sent to many ranks in the time that each step down the tree takes. */
enum { LEAST_RELAYED_SIZE = 1 << 20 };

/* A stall reaches every rank below its cause at once. Those further down wait longer, so that only the topmost turn to
 * rank 0, and the others go on fetching from them. */
static const double stall_seconds = 1.5, stall_seconds_a_level = 0.5;

/* A rank that asks for this needs nothing more, ever. */
static const struct byte_range no_more = {UINT64_MAX, UINT64_MAX};

int *relay_tree(const int *leaders, int ranks)
{
    int *sources = allocate(ranks, sizeof *sources), *hosts = allocate(ranks, sizeof *hosts), host_count = 1;
    for (int rank = 1; rank < ranks; rank++) {
        assert(leaders[rank] <= rank);
        sources[rank] = leaders[rank] == rank ? hosts[(host_count - 1) / 2] : leaders[rank];
        if (leaders[rank] == rank)
            hosts[host_count++] = rank;
    }
    free(hosts);
    return sources;
}

bool relay_is_sooner(const int *sources, int ranks, uint64_t size)
{
    bool any_relays = false;
    for (int rank = 1; rank < ranks; rank++)
        any_relays |= sources[rank] != 0;
    return any_relays && size >= LEAST_RELAYED_SIZE;
}

void relay_start(struct relay *relay)
{
    relay->source = relay->sources[relay->rank];
    relay->clients = allocate(relay->ranks, sizeof *relay->clients);
    for (int rank = 1; rank < relay->ranks; rank++)
        relay->clients[rank].is_client = relay->rank == 0 || relay->sources[rank] == relay->rank;
    mailbox_create(&relay->held);
}

void relay_forget(struct relay *relay)
{
    while (relay->block_count)
        message_release(&relay->blocks[--relay->block_count].message);
    relay->fetching = false;
    mailbox_clear(&relay->held);
}

void relay_free(struct relay *relay)
{
    relay_forget(relay);
    mailbox_destroy(&relay->held);
    free(relay->blocks);
    free(relay->clients);
    *relay = (struct relay){0};
}

static void add_block(struct relay *relay, struct message message, uint64_t filled)
{
    relay->blocks = reallocate(relay->blocks, relay->block_count + 1, sizeof *relay->blocks);
    relay->blocks[relay->block_count++] = (struct relay_block){message, filled};
}

static bool is_needed(const struct relay *relay, const struct relay_block *block)
{
    bool needed = block->filled < block->message.size;
    for (const struct relay_client *client = relay->clients; client < relay->clients + relay->ranks; client++)
        needed |= client->is_client && client->wanted.first < block->message.relayed.end;
    return needed;
}

static void release_unneeded_blocks(struct relay *relay)
{
    while (relay->block_count && !is_needed(relay, relay->blocks)) {
        message_release(&relay->blocks->message);
        memmove(relay->blocks, relay->blocks + 1, --relay->block_count * sizeof *relay->blocks);
    }
}

void relay_broadcast(struct relay *relay, struct message message)
{
    assert(relay->rank == 0 && message_has_arrays(message.kind));
    message.relayed = (struct byte_range){relay->stream_end, relay->stream_end + message.size};
    relay->stream_end = message.relayed.end;
    struct message announcement = message;
    announcement.size = 0;
    announcement.data = announcement.reference_count = NULL;
    for (announcement.rank = 1; announcement.rank < relay->ranks; announcement.rank++)
        relay->send(relay->context, announcement);
    add_block(relay, message, message.size);
}

static void ask(const struct relay *relay, int rank, struct byte_range range)
{
    relay->send(relay->context, (struct message){MESSAGE_FETCH, rank, .relayed = range});
}

static struct relay_block *block_being_fetched(const struct relay *relay)
{
    assert(relay->fetching);
    return &relay->blocks[relay->block_count - 1];
}

static struct byte_range missing_bytes(const struct relay_block *block)
{
    return (struct byte_range){block->message.relayed.first + block->filled, block->message.relayed.end};
}

static void deliver_or_fetch(struct relay *relay, struct message message, double now)
{
    if (message.relayed.first == message.relayed.end) {
        relay->deliver(relay->context, message);
        return;
    }
    message.size = message.relayed.end - message.relayed.first;
    message.data = reallocate(NULL, message.size, 1);
    add_block(relay, message, 0);
    relay->fetching = true;
    relay->last_progress = now;
    ask(relay, relay->source, message.relayed);
}

/* Asking for an empty range tells the ranks that keep the data for this one that they need not. */
static void end_fetch(struct relay *relay, double now)
{
    struct relay_block *block = block_being_fetched(relay);
    ask(relay, 0, missing_bytes(block));
    if (relay->source)
        ask(relay, relay->source, missing_bytes(block));
    relay->fetching = false;
    relay->deliver(relay->context, message_share(&block->message));
    release_unneeded_blocks(relay);
    for (struct message message; !relay->fetching && mailbox_take(&relay->held, 0, &message);)
        deliver_or_fetch(relay, message, now);
}

/* Any other piece than the next is from a source that was given up, or of a scene that was replaced. */
static void take_piece(struct relay *relay, const struct message *piece, double now)
{
    if (!relay->fetching || piece->relayed.first != missing_bytes(block_being_fetched(relay)).first)
        return;
    struct relay_block *block = block_being_fetched(relay);
    assert(block->filled + piece->size <= block->message.size);
    memcpy((char *)block->message.data + block->filled, piece->data, piece->size);
    block->filled += piece->size;
    relay->last_progress = now;
    if (block->filled == block->message.size)
        end_fetch(relay, now);
}

void relay_receive(struct relay *relay, struct message message, double now)
{
    if (message.kind == MESSAGE_SCENE || message.kind == MESSAGE_SHUTDOWN)
        relay_forget(relay);
    if (message.kind == MESSAGE_FETCH) {
        relay->clients[message.rank].wanted = message.relayed;
        relay->clients[message.rank].next = message.relayed.first;
        release_unneeded_blocks(relay);
    } else if (message.kind == MESSAGE_PIECE) {
        take_piece(relay, &message, now);
        message_release(&message);
    } else if (relay->fetching) {
        mailbox_post(&relay->held, message);
    } else {
        deliver_or_fetch(relay, message, now);
    }
}

bool relay_next_piece(struct relay *relay, int rank, struct message *piece)
{
    struct relay_client *client = &relay->clients[rank];
    for (size_t i = 0; client->next < client->wanted.end && i < relay->block_count; i++) {
        struct relay_block *block = &relay->blocks[i];
        uint64_t first = block->message.relayed.first, end = first + block->filled;
        if (client->next < first || client->next >= end)
            continue;
        end = end - client->next < RELAY_PIECE ? end : client->next + RELAY_PIECE;
        struct message whole = message_share(&block->message);
        *piece = (struct message){MESSAGE_PIECE,
                                  rank,
                                  .relayed = {client->next, end},
                                  .size = end - client->next,
                                  .data = whole.data,
                                  .data_offset = client->next - first,
                                  .reference_count = whole.reference_count};
        client->next = end;
        return true;
    }
    return false;
}

static double patience(const struct relay *relay)
{
    double seconds = stall_seconds;
    for (int rank = relay->source; rank; rank = relay->sources[rank])
        seconds += stall_seconds_a_level;
    return seconds;
}

void relay_review(struct relay *relay, double now)
{
    if (!relay->fetching || relay->source == 0 || now - relay->last_progress < patience(relay))
        return;
    ask(relay, relay->source, no_more);
    relay->source = 0;
    ask(relay, 0, missing_bytes(block_being_fetched(relay)));
}
