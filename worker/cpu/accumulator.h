/* Adds up the terms of a chunk's paths, which must come in order. */
#pragma once

#include "common/lease.h"
#include "kernels/gather.h"

enum { MOST_TERMS = PROBE_TERMS };

struct accumulator {
    uint32_t first_sample, end_sample, term_count, layers;
    bool probes;
    vec4 *row; /* of the answer, for the item under way */
    uint32_t sample, pass;
    double sums[MOST_TERMS][QUARTERS][4]; /* a quarter of a pass can be too long for floats */
};

struct accumulator accumulator_begin(const struct lease_spec *spec, uint32_t layers, vec4 *answer);

/* Adds the next path, and moves on by `samples`. Those are the path's own sample and any idle ones after it in its
 * quarter of the pass. `direct` is that of struct first_vertex. */
void accumulator_add(struct accumulator *accumulator, vec4 direct, vec3 path_radiance, const struct path_aovs *aovs,
                     uint32_t samples);
