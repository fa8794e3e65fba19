/* The least that a baker must do, as a yardstick: single rays through Embree's best BVH with no care for cracks, grey
 * surfaces, one sun, a plain sky, white noise, and the job's bounces with no roulette. */
#pragma once

#include "tests/bench/rig.h"

struct pace {
    double paths, rays, seconds;
};

/* Traces about so many paths on all threads, from texels all over the bake's scene, `samples` from each. */
bool plain_trace(const struct rig *rig, double paths, uint32_t samples, struct pace *pace, struct error *error);
