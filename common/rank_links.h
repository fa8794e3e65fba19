/* One rank's MPI connections to the others: sending in pieces, heartbeats, and the handshake at shutdown. Only the MPI
 * thread of common/messages.c uses them. */
#pragma once

#include "common/mailbox.h"

enum { ALL_OTHER_RANKS = -1 };       /* the destination of a broadcast in the send queue */
enum { RANK_LINKS_ACK_SECONDS = 2 }; /* how long a shutdown waits for its acknowledgements */

struct rank_links;

/* It borrows `sources`, from relay_tree, and `send_queue`, to which other threads post. `deliver` takes ownership of
 * each message that arrives, and is also told when a rank falls silent, is gone or answers again. */
struct rank_links *rank_links_open(int own, int ranks, const int *sources, struct mailbox *send_queue,
                                   void (*deliver)(void *context, struct message message), void *context);

/* Sends and receives until the shutdown is acknowledged or overdue, or until rank 0 is gone. */
void rank_links_run(struct rank_links *all);

/* Returns whether every link with rank 0 has ended in good order. */
bool rank_links_close(struct rank_links *all);

/* Call this before MPI_Finalize, because a link between two workers still waits for its next message. */
void rank_links_cancel_receives(struct rank_links *all);

/* Call this only after the last MPI call, since open requests point into the links. It accepts NULL. */
void rank_links_free(struct rank_links *all);
