/* Carries the messages of common/protocol.h between rank 0 and every rank, including rank 0 itself. One thread makes
 * all the MPI calls. A single process makes none, so it does not need MPI's run time. */
#pragma once

#include "common/error.h"
#include "common/protocol.h"

/* Each role has a mailbox. That of ROLE_TASKS is the dispatcher's on rank 0, and the task server's on other ranks,
 * where it also gets the worker's messages about the scene, the layout and the end. */
enum role { ROLE_COORDINATOR, ROLE_WORKER, ROLE_TASKS, ROLES };

struct rank_info {
    int rank, ranks;
    int host_rank, host_ranks;
    int first_on_host;   /* the rank whose host rank is 0 */
    void *host_payloads; /* the payload that each rank of this host passed to messages_open, by host rank */
};

struct messages;

/* Waits for all ranks to start, and shares the payload among those of each host. It changes the environment, so no
 * other thread may be running. Returns NULL on failure. */
struct messages *messages_open(const void *payload, size_t payload_size, struct error *error);
const struct rank_info *messages_rank_info(const struct messages *messages);

/* Any thread may send, and the call never blocks. It takes ownership of the data, which may have any size. */
void messages_send(struct messages *messages, struct message message);

/* Sends from rank 0 to every worker. Rank 0's own worker reads the arrays of a scene or a layout in place, without a
 * copy. Other ranks may get them through common/relay.h. */
void messages_broadcast(struct messages *messages, struct message message);

/* Returns false if no message arrived within `seconds`. The caller releases the message. */
bool messages_receive(struct messages *messages, enum role role, double seconds, struct message *message);

/* Call this once MESSAGE_SHUTDOWN has been broadcast or received, or rank 0 is gone. If some rank does not
 * acknowledge the shutdown and no launcher will clean it up, rank 0 aborts the job here with `status`. */
void messages_close(struct messages *messages, int status);

/* Does the same but frees nothing, so other threads may still send. Returns false if the thread is stuck in MPI, as
 * when a rank has died at just the wrong moment. */
bool messages_end(struct messages *messages, int status);
