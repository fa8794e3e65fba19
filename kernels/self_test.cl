/* Tries the sampler's integers and floats, and a push to a queue. */
#include "kernels/self_test.h"
#include "kernels/stage.h"

KERNEL(self_test, GROUP_SIZE)
{
    uint32_t index = get_global_id(0), place = warp_append(&counts->pushed, self_test_answers(index));
    if (self_test_answers(index))
        answer[place] = with_w(self_test_answer(index), index);
}
