/* The kernel of the self-test that checks the sampler's integer and float arithmetic, and appending to a queue. */
#include "kernels/opencl/sampler_test.h"
#include "kernels/opencl/wavefront.h"

#if !SOME_KERNELS || WITH_test_sampler
KERNEL(test_sampler, GROUP_SIZE)
{
    uint32_t index = get_global_id(0), place = warp_append(&counts->pushed, sampler_test_has_answer(index));
    if (sampler_test_has_answer(index))
        answer[place] = with_w(sampler_test_answer(index), index);
}
#endif
