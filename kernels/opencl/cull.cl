/* Answers a culling lease with one byte for each texel, which says whether the view sees it. */
#include "kernels/cull.h"
#include "kernels/opencl/wavefront.h"

#if !SOME_KERNELS || WITH_cull_texels
KERNEL(cull_texels, GROUP_SIZE)
{
    struct world world = KERNEL_WORLD;
    struct traversal traversal = KERNEL_TRAVERSAL;
    uint32_t item = get_global_id(0);
    if (item < launch.item_count)
        ((GLOBAL uint8_t *)answer)[item] = texel_is_visible(&traversal, &world, launch.view, items[item], fragments);
}
#endif
