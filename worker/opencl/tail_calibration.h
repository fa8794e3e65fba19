/* Finds how deep a scene's paths go on a device. */
#pragma once

#include "worker/opencl/wave.h"

/* Without Russian roulette, or with few bounces, too many paths reach the last bounce for it to pay. */
bool tail_kernel_may_run(const struct settings *settings);

/* Through a flight and a stream that are idle, finds the first bounce that so few paths reach that the late stage had
 * best take over, or NONE. That stage may round otherwise than the rest, so this is a function of the job alone. */
bool calibrate_tail_bounce(struct wave_slot *wave, struct wave_stream *stream, const struct layout *layout,
                           uint32_t *bounce, struct error *error);
