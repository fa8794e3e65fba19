#define ASTCENC_DYNAMIC_LIBRARY /* which has C linkage */
#include <astcenc.h>

#include <algorithm>
#include <cstdlib>
#include <vector>

extern "C" {
#include "common/memory.h"
#include "coordinator/export/block_encoders.h"
}

/* The blocks are stacked as an image that is one block wide. With these constant settings, astcenc can fail only for
 * lack of memory. */
void astc_encode(float *pixels, size_t count, uint8_t *blocks)
{
    astcenc_config config;
    astcenc_context *context = nullptr;
    astcenc_config_init(ASTCENC_PRF_HDR_RGB_LDR_A, BLOCK_SIDE, BLOCK_SIDE, 1, ASTCENC_PRE_FAST,
                        ASTCENC_FLG_SELF_DECOMPRESS_ONLY, &config);
    astcenc_context_alloc(&config, 1, &context);
    memory_checked(context, 1, sizeof config);

    std::vector<float> rgba(count * BLOCK_PIXELS * 4, 1);
    for (size_t i = 0; i < count * BLOCK_PIXELS; i++)
        std::copy_n(pixels + 3 * i, 3, &rgba[4 * i]);
    void *slice = rgba.data();
    astcenc_image image = {BLOCK_SIDE, unsigned(count * BLOCK_SIDE), 1, ASTCENC_TYPE_F32, &slice};
    const astcenc_swizzle swizzle = {ASTCENC_SWZ_R, ASTCENC_SWZ_G, ASTCENC_SWZ_B, ASTCENC_SWZ_A};
    astcenc_compress_image(context, &image, &swizzle, blocks, count * BLOCK_BYTES, 0);
    astcenc_decompress_image(context, blocks, count * BLOCK_BYTES, &image, &swizzle, 0);
    astcenc_context_free(context);
    for (size_t i = 0; i < count * BLOCK_PIXELS; i++)
        std::copy_n(&rgba[4 * i], 3, pixels + 3 * i);
}
