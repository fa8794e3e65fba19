/* What a benchmark is asked to measure, and bakes of it by the real program. */
#pragma once

#include "coordinator/archive/summary.h"
#include "coordinator/pipeline/pipeline.h"

/* A zeroed one is empty. The words are borrowed. */
struct request {
    const char *program, *device; /* of the real bakes */
    const char **jobs, **overrides, **flags;
    size_t job_count, override_count, flag_count;
    char *scratch; /* a file, removed with the request; owned */
};

/* A word is a --flag=value of the real bakes, a key=value to override in every job, or else a job. NULL ends them. */
void request_add(struct request *request, const char *const *words);

/* Takes a command line of the program, the device, and then such words. False unless it names a job. */
bool request_read(struct request *request, int count, const char *const *words);

/* Leaves the jobs the direct light of their lamps and emitters alone. */
void request_direct_light(struct request *request);

/* Valid until the request changes. */
struct job_source request_source(const struct request *request, size_t job);

/* Prints the start of a table's row, with the job's name. */
void request_print_name(const struct request *request, size_t job);

/* Makes room for the scratch file, in a temporary folder. The first name given stays. */
bool request_scratch(struct request *request, const char *name, struct error *error);

/* Bakes from nothing into the scratch file. Free the summary whatever this returns. */
bool request_bake(struct request *request, size_t job, struct summary *summary, struct error *error);
void request_free(struct request *request);
