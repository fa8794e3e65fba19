/* The stages, a path at a time, over Embree. */
#pragma once

#include "common/tracer.h"
#include "kernels/world.h"
#include "worker/batch.h"

/* Writes the portion's answer. */
struct ray_counts answer_portion(const struct world *world, const struct tracer *tracer, const struct portion *portion,
                                 const struct batch *batch);
