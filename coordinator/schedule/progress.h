/* The results of tracing so far, which is what a checkpoint saves. */
#pragma once

#include "common/lease.h"
#include "common/sums.h"
#include "kernels/light_cache_tables.h"

struct worker_report {
    int rank;
    char host[64], backend[16], device[128];
    uint64_t paths; /* those that went into the sums */
};

/* The light cache as far as it is built. It is used if the sums are `cached`. */
struct cache_progress {
    uint32_t frozen;                 /* how many phases are complete; the next may be partly built */
    uint32_t phase_size;             /* in entries, once a phase is begun */
    uint32_t *entries[CACHE_PHASES]; /* owned; NULL for a phase that is not begun */
    uint64_t merged_cells;           /* by this process, which tells whether there is something new to save */
};

/* A zeroed one is empty. */
struct progress {
    struct sums texels, probes;
    struct cache_progress cache;
    float bright_path; /* the likely value of a rare bright path, in lux; negative until calibration */
    uint64_t paths;    /* over all runs */
    struct ray_counts rays;
    uint64_t latest_rays; /* of this process alone, and with those of the calibration */
    bool complete;
    float *drift; /* owned; NULL, or for each texel the relative change that updates have left out of its sums */

    struct worker_report *workers; /* of the latest run; owned */
    size_t worker_count;
};

/* Creates empty sums for `texel_count` texels with the scene's layers, and for the scene's probes. */
struct progress progress_create(uint32_t texel_count, const struct scene *scene);
void progress_free(struct progress *progress);

void cache_progress_free(struct cache_progress *cache);

/* A copy that owns its arrays. */
struct cache_progress cache_progress_copy(const struct cache_progress *cache);

/* A count that rises with every merge. */
static inline uint64_t progress_version(const struct progress *progress)
{
    return progress->paths + progress->cache.merged_cells;
}
