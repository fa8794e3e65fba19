/* Follows a batch job for `submit --wait`. The job runs on another host, so it reports through files beside its
 * archive. */
#pragma once

#include "coordinator/farm/submit.h"

/* Each is appended to the archive's path. */
#define QUEUE_LOG ".log"       /* the output of all turns */
#define QUEUE_IDS ".ids"       /* a line for each submission, since PBS gives each turn a new id */
#define QUEUE_STATUS ".status" /* the exit status of the last turn, and empty until that ends */

struct queued_job {
    enum batch_system system;
    char *log, *ids, *status; /* owned paths */
    int ids_descriptor;       /* for the output of sbatch or qsub */
};

/* Creates the files empty, unless they belong to a job that is still queued. Call queued_job_free even if this fails.
 */
bool queued_job_create(struct queued_job *job, enum batch_system system, const char *archive, struct error *error);

/* Copies the log to standard output until the job has left the queue. A stop signal cancels the job. */
bool queued_job_follow(const struct queued_job *job, int *status, struct error *error);

/* Removes the files that were created, apart from the log. */
void queued_job_free(struct queued_job *job);
