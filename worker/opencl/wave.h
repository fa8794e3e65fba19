/* One wave, from the upload of its texels to the return of its sums. */
#pragma once

#include "worker/opencl/staging.h"

/* A wave that is under way, and the host memory that its copies use. Start with a zeroed one, and use it again. */
struct wave_slot {
    struct lease_chunk chunk;
    struct staging staging;

    cl_event finished;
};

/* Stages the slot's chunk and enqueues all its work, without waiting for any of it. */
bool wave_launch(struct wave_slot *wave, struct wave_stream *stream, const struct layout *layout, struct error *error);

/* Likewise, for items and fragments that are in the staging memory already. */
bool wave_enqueue(struct wave_slot *wave, struct wave_stream *stream, struct error *error);

/* Lets go of its event, once it has landed or failed. */
void wave_release(struct wave_slot *wave);

/* For a flight that has landed: writes the portion's answer. */
struct ray_counts wave_read_answer(const struct wave_slot *wave, const struct world *world);
