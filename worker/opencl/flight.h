/* One wave, from the upload of its texels to the return of its sums. */
#pragma once

#include "worker/opencl/stream.h"

/* A wave that is under way, and the host memory that its copies use. Start with a zeroed one, and use it again. */
struct flight {
    struct portion portion;
    struct batch batch;
    struct queue_counts *first_counts, *last_counts;
    cl_event landed;
};

/* Enqueues all of the flight's portion, whose batch is filled, and waits for nothing. */
bool flight_launch(struct flight *flight, struct stream *stream, struct error *error);

/* Of a flight that has landed. */
struct ray_counts flight_rays(const struct flight *flight, const struct world *world);
void flight_free(struct flight *flight);
