/* All that belongs to one bake, stage by stage. A zeroed one is empty. */
#pragma once

#include "common/lease.h"
#include "coordinator/atlas/atlas.h"
#include "coordinator/finish/finish.h"

struct worker_report {
    int rank;
    char host[64], backend[16], device[128];
    uint64_t paths; /* that were kept */
};

/* What tracing has found so far. */
struct progress {
    struct sums texels, probes;
    float bright_path; /* what a rare path may bring, as brightness in lux, from the pilot; negative until then */
    uint64_t paths;    /* over all runs */
    struct ray_counts rays;
    bool complete;

    struct worker_report *workers; /* of the latest run; owned */
    size_t worker_count;
};

struct bake {
    struct job job;
    struct document document;
    struct model model;
    struct scene scene;
    struct atlas atlas;
    struct layout layout;
    struct survey survey;
    struct progress progress;
    struct lightmaps lightmaps;
    struct warnings warnings;
};

void bake_free(struct bake *bake);
