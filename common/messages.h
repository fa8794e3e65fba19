/* Carries the messages of common/protocol.h between rank 0 and each rank, itself included.
 * One thread makes every MPI call. A process on its own makes none, so it needs nothing of MPI's run time. */
#pragma once

#include "common/error.h"
#include "common/protocol.h"

enum role { ROLE_COORDINATOR, ROLE_WORKER };

struct rank_info {
    int rank, ranks;
    int host_rank, host_ranks;
    void *host_payloads; /* what each rank of this host brought, in their order */
};

struct messages;

/* Waits for all ranks to come. Changes the environment, so no other thread may be running. NULL on failure. */
struct messages *messages_open(const void *payload, size_t payload_size, struct error *error);
const struct rank_info *messages_rank_info(const struct messages *messages);

/* Any thread may send, and none waits. The data, of any size, is taken. */
void messages_send(struct messages *messages, struct message message);

/* From rank 0 to every worker. Its own worker reads the arrays of a scene or a layout where they are. */
void messages_broadcast(struct messages *messages, struct message message);

/* False if none came in time. The caller releases the message. */
bool messages_receive(struct messages *messages, enum role role, double seconds, struct message *message);

/* Call it once DISMISS has been broadcast or received, or rank 0 is gone. If some rank does not say goodbye and no
 * launcher will clear it away, rank 0 ends the job here, with `status`. */
void messages_close(struct messages *messages, int status);
