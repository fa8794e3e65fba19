/* A libFuzzer target for the reader that FEED names. */
#include <string.h>

#include "tests/import/readers.h"
#include "tests/import/spoil.h"

#ifndef FEED
#define FEED feed_gltf
#endif

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (!FEED((struct bytes){(unsigned char *)data, size}))
        abort();
    return 0;
}

size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t room);

/* Random bytes seldom leave JSON parseable, so most mutations of it change its values instead. */
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t room, unsigned seed)
{
    char *text = seed % 4 ? spoil_json((struct bytes){data, size}, (unsigned short[]){0, seed, seed >> 16}) : NULL;
    size_t length = text && strlen(text) < room ? strlen(text) : 0;
    if (length)
        memcpy(data, text, length + 1);
    free(text);
    return length ? length : LLVMFuzzerMutate(data, size, room);
}
