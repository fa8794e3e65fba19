/* A prepared job and one worker, with no farm between: for benchmarks that time the same texels many ways. */
#pragma once

#include <semaphore.h>

#include "coordinator/bake/prepare.h"
#include "worker/worker.h"

/* Start with a zeroed one. */
struct rig {
    struct bake bake;
    struct worker *worker;
    sem_t answered;
    struct error failure;
};

/* The first `samples` of every `stride`-th run of neighbouring texels. */
struct trial {
    uint32_t samples; /* a power of two */
    uint32_t stride;

    /* What it found: */
    struct lease *lease; /* owned, and replaced by the next run */
    double seconds;
};

bool rig_prepare(struct rig *rig, const struct job_source *source, struct error *error);

/* Opens the device if none is open, and loads the bake's scene as it is now. */
bool rig_load(struct rig *rig, enum device_choice device, struct error *error);
bool rig_run(struct rig *rig, struct trial *trial, struct error *error);
void rig_free(struct rig *rig);

static inline double trial_paths(const struct trial *trial)
{
    return (double)trial->lease->terms.item_count * trial->samples;
}

/* Mean lux of one of its texels, for a job with no layers. */
double trial_brightness(const struct trial *trial, uint32_t item);

/* The root mean square of the differences between two trials' texels, over the second's mean. */
double trial_error(const struct trial *trial, const struct trial *reference);

/* "cpu", "gpu" or "opencl". */
bool device_named(const char *name, enum device_choice *device, struct error *error);

/* What a benchmark's main returns. */
int bench_status(bool done, const struct error *error);
