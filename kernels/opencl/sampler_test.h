/* The known answers of the sampler's self-test, which the host and the device each compute. */
#pragma once

#include "kernels/warps.h"

INLINE bool sampler_test_has_answer(uint32_t index)
{
    return hash(index) % 3 != 0;
}

INLINE vec3 sampler_test_answer(uint32_t index)
{
    vec3 normal = normalised((vec3){1, -2, 3});
    return sample_cosine_hemisphere(normal, sobol_2d(sequence_at(7, index), index % 5));
}
