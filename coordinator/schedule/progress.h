/* What tracing has found so far. A checkpoint saves it. */
#pragma once

#include "common/lease.h"
#include "common/sums.h"

struct worker_report {
    int rank;
    char host[64], backend[16], device[128];
    uint64_t paths; /* that were kept */
};

/* A zeroed one is empty. */
struct progress {
    struct sums texels, probes;
    float bright_path; /* what a rare path may bring, as brightness in lux, from the pilot; negative until then */
    uint64_t paths;    /* over all runs */
    struct ray_counts rays;
    bool complete;

    struct worker_report *workers; /* of the latest run; owned */
    size_t worker_count;
};

/* With no samples yet, for so many texels and for the scene's probes and layers. */
struct progress progress_create(uint32_t texel_count, const struct scene *scene);
void progress_free(struct progress *progress);
