/* Runs a worker that is driven by the coordinator's messages. Rank 0 runs one too, on a thread. */
#pragma once

#include "common/messages.h"
#include "worker/task_server.h"
#include "worker/worker.h"

/* The data of MESSAGE_OPENED. */
struct introduction {
    char host[64];
    struct worker_description description; /* empty if no device would open */
};

/* Opens the device, and serves until it is dismissed or the coordinator is gone. It sets the options' callback itself.
 */
void remote_serve(struct messages *messages, struct worker_options options);
