/* A prepared job and one worker, with no farm between them, for tracing the same texels in many ways. */
#pragma once

#include <semaphore.h>

#include "coordinator/pipeline/pipeline.h"
#include "kernels/world.h"
#include "worker/worker.h"

/* Start with a zeroed one. */
struct rig {
    struct stage_cache cache;
    struct pipeline *pipeline; /* owned */
    struct scene scene;        /* a copy of the pipeline's that owns its arrays, so that a test may change it */
    struct layout layout;      /* a copy that shares its arrays */
    unsigned threads;          /* of a CPU worker; 0: all */
    struct worker *worker;
    sem_t answered;
    struct error failure;
};

/* A timed run that traces the first `samples` of every `stride`-th run of neighbouring texels. */
struct trial {
    uint32_t samples; /* a power of two */
    uint32_t stride;
    bool scattered; /* runs are single texels, so that a few stand for the whole scene */

    /* What it found: */
    struct lease *lease; /* owned, and replaced by the next run */
    double seconds;
};

bool rig_prepare(struct rig *rig, const struct job_source *source, struct error *error);

/* In place of that, takes the layout and the sums from the job's archive. */
bool rig_resume(struct rig *rig, const struct job_source *source, const char *archive, struct error *error);

/* Opens the device if none is open, and loads the rig's scene as it is now, with no guide. */
bool rig_load(struct rig *rig, enum device_choice device, struct error *error);

/* Waits for the lease's answer. */
bool rig_ask(struct rig *rig, struct lease *lease, struct error *error);
bool rig_run(struct rig *rig, struct trial *trial, struct error *error);

/* Makes the trial large enough that a run takes at least so long. */
bool rig_calibrate(struct rig *rig, struct trial *trial, double seconds, struct error *error);

/* As rig_run, with the lesser time of two. */
bool rig_time(struct rig *rig, struct trial *trial, struct error *error);

/* Closes the device, and keeps the job. */
void rig_close(struct rig *rig);
void rig_dismantle(struct rig *rig);

static inline double trial_paths(const struct trial *trial)
{
    return (double)trial->lease->spec.item_count * trial->samples;
}

/* A trial of about so many texels from all over the scene. */
struct trial trial_scattered(const struct rig *rig, uint32_t texels, uint32_t samples);

/* Mean lux of one of its texels, for a job with no layers. */
double trial_brightness(const struct trial *trial, uint32_t item);

/* The root mean square of the differences between two trials' texels, over the second's mean. */
double trial_error(const struct trial *trial, const struct trial *reference);

/* The middle of a texel, with its triangle's geometric normal. */
struct receiver texel_middle(const struct scene *scene, const struct raster *raster, const struct texel *texel);

/* The name is "cpu", "gpu" or "opencl". */
bool device_named(const char *name, enum device_choice *device, struct error *error);

/* What a benchmark's main returns. */
int bench_status(bool done, const struct error *error);
