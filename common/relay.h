/* Sends a large broadcast down a tree of ranks, so that rank 0's link carries it twice and not once for each host.
 *
 * The data of all such broadcasts is one stream of bytes. Rank 0 sends each rank the message itself, without its data
 * and in order with its other messages. The rank then fetches those bytes from its source, which passes on each piece
 * as soon as it has it. A rank whose source stalls fetches the rest from rank 0, which keeps the data until every rank
 * has it. Later messages are held back meanwhile, so they are delivered in the order sent.
 *
 * This has no MPI, clock or lock. common/rank_links.c drives it from the MPI thread. */
#pragma once

#include "common/mailbox.h"

enum { RELAY_PIECE = 4 << 20 }; /* in bytes */

/* Returns the rank from which each rank fetches, for the caller to free. Rank 0 is its own. `leaders` has, for each
 * rank, the lowest rank of its host. Those form a binary tree, and each serves the others of its host. */
int *relay_tree(const int *leaders, int ranks);

/* Returns whether the tree brings so many bytes sooner than rank 0 alone would. */
bool relay_is_sooner(const int *sources, int ranks, uint64_t size);

struct relay_client {
    bool is_client;           /* it may fetch from this rank */
    struct byte_range wanted; /* what it last asked for; it needs nothing before that */
    uint64_t next;            /* the first of those that it has not been sent */
};

/* A broadcast whose data this rank has, or is fetching. */
struct relay_block {
    struct message message; /* owns a share of the data */
    uint64_t filled;        /* in bytes */
};

struct relay {
    /* The caller fills these in. `send` and `deliver` take ownership of the message. */
    int rank, ranks;
    const int *sources; /* from relay_tree */
    void (*send)(void *context, struct message message);
    void (*deliver)(void *context, struct message message);
    void *context;

    struct relay_client *clients; /* owned; by rank */
    struct relay_block *blocks;   /* owned; in the stream's order */
    size_t block_count;
    uint64_t stream_end; /* on rank 0: where the next block starts */

    /* On other ranks: */
    int source;
    bool fetching; /* the last block is not full yet */
    double last_progress;
    struct mailbox held;
};

void relay_start(struct relay *relay);
void relay_free(struct relay *relay);

/* Takes a packed message on rank 0, and sends it to all the other ranks. */
void relay_broadcast(struct relay *relay, struct message message);

/* Forgets every broadcast so far. A new scene does that, since it replaces what has not been sent. */
void relay_forget(struct relay *relay);

/* Takes every message that arrives from another rank, and delivers those that are not its own. */
void relay_receive(struct relay *relay, struct message message, double now);

/* Gives the next piece for a rank, if there is one. Call it whenever the link to that rank is idle. */
bool relay_next_piece(struct relay *relay, int rank, struct message *piece);

/* Turns to rank 0 if the source has stalled. Call it often. */
void relay_review(struct relay *relay, double now);
