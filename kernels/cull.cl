/* Answers a culling lease with a byte a texel. */
#include "kernels/cull.h"
#include "kernels/stage.h"

STAGE(cull_texels, GROUP_SIZE)
{
    struct world world = THE_WORLD;
    struct traversal traversal = THE_TRAVERSAL;
    uint32_t item = get_global_id(0);
    if (item < step.item_count)
        ((GLOBAL uint8_t *)answer)[item] = texel_is_visible(&traversal, &world, step.view, items[item], fragments);
}
