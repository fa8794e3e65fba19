/* The results of tracing so far, which is what a checkpoint saves. */
#pragma once

#include "common/lease.h"
#include "common/sums.h"

struct worker_report {
    int rank;
    char host[64], backend[16], device[128];
    uint64_t paths; /* those that went into the sums */
};

/* A zeroed one is empty. */
struct progress {
    struct sums texels, probes;
    float bright_path; /* the likely value of a rare bright path, in lux; negative until calibration */
    uint64_t paths;    /* over all runs */
    struct ray_counts rays;
    bool complete;

    struct worker_report *workers; /* of the latest run; owned */
    size_t worker_count;
};

/* Creates empty sums for `texel_count` texels with the scene's layers, and for the scene's probes. */
struct progress progress_create(uint32_t texel_count, const struct scene *scene);
void progress_free(struct progress *progress);
