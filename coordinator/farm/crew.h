/* What the coordinator knows of each rank, and what it tells the user of them. */
#pragma once

#include "coordinator/farm/farm.h"
#include "coordinator/schedule/schedule.h"

struct member {
    struct introduction introduction; /* empty until it comes */
    enum message_kind standing;       /* BACK, SILENT or GONE */
    bool ready, failed;               /* in this run */
    char *untold;                     /* owned: why it failed, until the user has been told */
};

struct crew {
    struct member *members; /* owned; by rank */
    uint32_t count;
    uint32_t run;
    struct error failure; /* the first of this run */
    struct warnings remarks;
};

void crew_create(struct crew *crew, uint32_t count);
void crew_free(struct crew *crew);
void crew_begin_run(struct crew *crew);

/* Takes in any message but an answer, and tells the schedule, unless that is NULL, who may have leases. */
void crew_hear(struct crew *crew, const struct message *message, struct schedule *schedule);

/* Fails once every worker has failed or is gone. */
bool crew_check(const struct crew *crew, struct error *error);

struct worker_status crew_status(const struct crew *crew, const struct schedule *schedule, uint32_t rank);

/* Replaces the progress's workers with those that have opened a device. */
void crew_report(const struct crew *crew, const struct schedule *schedule, struct progress *progress);
