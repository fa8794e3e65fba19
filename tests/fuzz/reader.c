/* A libFuzzer target for the reader that FEED names. */
#include "tests/import/readers.h"

#ifndef FEED
#define FEED feed_gltf
#endif

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (!FEED((struct bytes){(unsigned char *)data, size}))
        abort();
    return 0;
}
