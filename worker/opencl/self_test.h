/* Known answers that a device must give before it is trusted, so that a faulty driver cannot give wrong light. Each
 * test takes a stream that is loaded and idle, uses the kernels that it already has, and leaves it as it was. */
#pragma once

#include "worker/opencl/stream.h"

/* Checks the sampler's arithmetic, and appending to a queue. As the stream's first launch, this also makes a driver
 * that allocates lazily find the stream's memory, or fail, before any lease is taken. */
bool self_test_sampler(struct wave_stream *stream, struct error *error);

/* Traces the reference scene through the kernels that a bake runs, and compares its texels with their true light. */
bool self_test_transport(struct wave_stream *stream, struct error *error);
