/* One wave, from the upload of its texels to the return of its sums. */
#pragma once

#include "worker/opencl/staging.h"

/* A wave that is under way, and the host memory that its copies use. Start with a zeroed one, and use it again. */
struct flight {
    struct portion portion;
    struct staging staging;

    cl_event landed;
};

/* Enqueues all of the flight's portion, and waits for nothing. */
bool flight_launch(struct flight *flight, struct stream *stream, const struct layout *layout, struct error *error);

/* Lets go of its event, once it has landed or failed. */
void flight_release(struct flight *flight);

/* For a flight that has landed: writes the portion's answer. */
struct ray_counts flight_unload(const struct flight *flight, const struct world *world);
