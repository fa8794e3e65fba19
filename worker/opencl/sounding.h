/* Finds how deep a scene's paths go on a device. */
#pragma once

#include "worker/opencl/flight.h"

/* Through a flight and a stream that are idle, finds the first bounce that so few paths reach that the late stage had
 * best take over, or NONE. That stage may round otherwise than the rest, so this is a function of the job alone. */
bool sound_late_bounce(struct flight *flight, struct stream *stream, const struct layout *layout, uint32_t *bounce,
                       struct error *error);
