/* The host's side of the wavefront: enqueues one wave, from the upload of its texels to the download of its sums. */
#pragma once

#include "worker/opencl/staging.h"

/* A wave in flight, and the host memory that its copies use. Start with a zeroed one. It can be reused. */
struct wave_slot {
    struct lease_chunk chunk;
    struct staging staging;
    cl_event finished; /* when the answer has reached the staging memory */
};

/* Stages the slot's chunk and enqueues all its work, without waiting for any of it. */
bool wave_launch(struct wave_slot *wave, struct wave_stream *stream, const struct layout *layout, struct error *error);

/* Likewise, for items and fragments that are in the staging memory already. */
bool wave_enqueue(struct wave_slot *wave, struct wave_stream *stream, struct error *error);

/* Releases its event, once the wave has finished or failed. */
void wave_release(struct wave_slot *wave);

/* Copies the answer of a finished wave to its chunk, and returns the rays that it traced. */
struct ray_counts wave_read_answer(const struct wave_slot *wave, const struct world *world);
