/* A stream is a command queue with a pool of paths, and runs one wave after another. A device has several, so that one
 * keeps it busy while the others copy data or trace their last few rays. */
#pragma once

#include "kernels/opencl/wave.h"
#include "worker/opencl/fragment_cache.h"

enum { STREAM_COUNT = 4 };

enum { USUAL_FRAGMENTS = 12 }; /* for each texel, in dense parts of a scene; with more, a wave stalls to grow buffers */

struct wave_stream {
    const struct device_scene *scene;
    const struct fragment_cache *fragment_cache;
    const struct world *world;
    struct chunk_size limit; /* the most that a wave takes */
    uint32_t tail_bounce;    /* The tail kernel takes over from the hits of this bounce; NONE if never. */
    cl_command_queue queue;
    cl_kernel kernels[KERNEL_COUNT];
    cl_mem pool, counts, items, fragments, answer;
    size_t pool_size, fragment_capacity;
    cl_int status; /* the first failure among the calls that make up a wave */
};

/* The size of the waves that suit a device, beside the scene that it holds. */
struct chunk_size stream_wave_size(const struct device_scene *scene, const struct world *world);

/* Makes the queue, buffers and kernels for a world. The stream must be zeroed or idle. */
bool stream_load(struct wave_stream *stream, const struct device_scene *scene,
                 const struct fragment_cache *fragment_cache, const struct world *world, struct error *error);
void stream_free(struct wave_stream *stream);

/* Enqueues one kernel over at least `threads` work items. */
void stream_run(struct wave_stream *stream, enum kernel_id kernel, struct launch launch, size_t threads);

/* Keeps the result of an OpenCL call in `status`, if it is the first failure. */
void stream_record_status(struct wave_stream *stream, cl_int code);

/* Gives the kernels their parameters again, after a buffer has been replaced. */
bool stream_bind(struct wave_stream *stream, struct error *error);

/* The last shade kernel refers to the queues of one bounce more than there is. */
#define COUNTS_FOR_BOUNCES(bounces) (((size_t)(bounces) + 2) * QUEUE_KINDS)

/* In bytes. */
static inline size_t counts_size(const struct world *world)
{
    return COUNTS_FOR_BOUNCES(world->scene.settings.bounces) * sizeof(struct queue_counts);
}
