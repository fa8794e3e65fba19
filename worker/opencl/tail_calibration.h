/* Chooses the bounce at which the tail kernel takes over, by tracing a small fixed wave to see how long paths are. */
#pragma once

#include "worker/opencl/wave.h"

/* Without Russian roulette, or with few bounces, too many paths reach the last bounce for it to pay. */
bool tail_kernel_may_run(const struct settings *settings);

/* Finds the first bounce that so few paths reach that the tail kernel should take over, or NONE. The slot and the
 * stream must be idle. That kernel may round differently from the others, so the choice depends on the job alone. */
bool calibrate_tail_bounce(struct wave_slot *wave, struct wave_stream *stream, const struct layout *layout,
                           uint32_t *bounce, struct error *error);
