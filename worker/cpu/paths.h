/* The CPU's wavefront path tracer. Each stage runs for a few hundred paths in a row, so that their random numbers are
 * made in vector registers, and what the hits need is fetched while the next rays are traced. */
#pragma once

#include "kernels/world.h"
#include "worker/batch.h"
#include "worker/cpu/geometry.h"
#include "worker/lease_queue.h"

/* Allocates the state of one thread's paths. The caller releases it with free. */
struct cpu_wave *cpu_wave_create(void);

/* Writes the chunk's answer. */
struct ray_counts cpu_answer_chunk(struct cpu_wave *wave, const struct world *world,
                                   const struct cpu_geometry *geometry, const struct lease_chunk *chunk,
                                   const struct batch *batch);
