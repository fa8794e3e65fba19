/* Tracks the state of each rank's worker for the coordinator, and warns the user of failures. */
#pragma once

#include "coordinator/farm/farm.h"
#include "coordinator/schedule/schedule.h"

struct registered_worker {
    struct introduction introduction; /* empty until MESSAGE_OPENED arrives */
    enum message_kind liveness;       /* MESSAGE_ALIVE, MESSAGE_SILENT or MESSAGE_GONE */
    bool ready, failed;               /* in this run */
    char *unreported_failure;         /* owned: why it failed, until the user has been told */
};

struct worker_registry {
    struct registered_worker *workers; /* owned; by rank */
    uint32_t count;
    uint32_t run;
    struct error failure; /* the first of this run */
    struct warnings remarks;
};

void registry_create(struct worker_registry *registry, uint32_t count);
void registry_free(struct worker_registry *registry);
void registry_begin_run(struct worker_registry *registry);

/* Handles any message but an answer. Unless `schedule` is NULL, it is told whether the worker may have leases. */
void registry_handle_message(struct worker_registry *registry, const struct message *message,
                             struct schedule *schedule);

/* Fails once every worker has failed or is gone. */
bool registry_check(const struct worker_registry *registry, struct error *error);

struct worker_status registry_status(const struct worker_registry *registry, const struct schedule *schedule,
                                     uint32_t rank);

/* Replaces the progress's workers with those that have opened a device. */
void registry_report(const struct worker_registry *registry, const struct schedule *schedule,
                     struct progress *progress);
