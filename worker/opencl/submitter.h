/* One OpenCL device, with all that is loaded on it and the thread that keeps waves queued ahead of it. */
#pragma once

#include <pthread.h>

#include "worker/backend.h"
#include "worker/opencl/wave.h"

enum { WAVE_SLOTS = 2 * STREAM_COUNT };

/* It points into itself, so it must not be moved. */
struct submitter {
    const struct worker_context *context;
    struct device_scene scene;
    struct fragment_cache fragment_cache;
    struct wave_stream streams[STREAM_COUNT];
    struct wave_slot waves[WAVE_SLOTS]; /* a ring of the waves in flight */
    uint64_t launched, retired;         /* waves so far */
    bool lost;                          /* The device failed while tracing, so its waves go back unanswered. */
    pthread_t thread;
    bool running; /* whether that thread has yet to be joined */
};

/* Opens the device. Returns NULL on failure. */
struct submitter *submitter_create(const struct worker_context *context, struct device device, struct error *error);

/* Uploads the context's world, builds the kernels and runs the self-test. The scene's BVH must be loaded. This and the
 * next need the device to be idle. */
bool submitter_load_world(struct submitter *submitter, struct error *error);

/* Caches the fragments of the context's layout, and chooses the bounce at which the tail kernel takes over. */
bool submitter_load_layout(struct submitter *submitter, struct error *error);
bool submitter_load_cache(struct submitter *submitter, struct error *error);

/* Starts the thread, which traces chunks from the context's lease queue until that is closed. */
bool submitter_start(struct submitter *submitter, struct error *error);

/* If the thread is running, these two wait for it to end, so the lease queue must have been closed. */
void submitter_join(struct submitter *submitter);
void submitter_destroy(struct submitter *submitter);
