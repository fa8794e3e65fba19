/* Writes and submits batch scripts that save before the wall time and requeue themselves, so that a bake of any
 * length finishes. */
#pragma once

#include <stddef.h>

#include "common/error.h"

enum batch_system { BATCH_SLURM, BATCH_PBS };

/* What is zero or NULL is left to a default. */
struct submission {
    enum batch_system system;
    const char *job, *archive;   /* paths; both are needed */
    char *const *bake_arguments; /* more for `bake` (--set, --device, ...), up to a NULL; or NULL */
    unsigned nodes;              /* the default is 1 */
    unsigned gpus;               /* per node; with any, `bake` gets --device gpu before the other arguments */
    unsigned cores;              /* per node */
    unsigned mebibytes;          /* of memory per node */
    double wall_seconds;         /* of each turn in the queue; the default is an hour */
    const char *partition, *account, *qos, *constraint, *gpu_type;
    const char *const *directives; /* each becomes a line of its own, after the others */
    size_t directive_count;
    bool wait;    /* follow the job until it has left the queue */
    bool dry_run; /* print the script to standard output instead */
};

/* Writes the script beside the archive and hands it to sbatch or qsub, whose answer goes to standard output. With
 * `wait`, the bake's output goes there instead, and `status` is set to its exit status. */
bool submit_bake(const struct submission *submission, int *status, struct error *error);
