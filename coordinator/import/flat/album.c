#include "coordinator/import/flat/album.h"

#include <xxhash.h>

uint64_t album_key(struct bytes file, uint64_t manner)
{
    return XXH3_64bits_withSeed(file.data, file.size, manner);
}

const struct print *album_find(const struct album *album, uint64_t key)
{
    for (size_t i = 0; album->earlier && i < album->earlier->print_count; i++)
        if (album->earlier->prints[i].key == key)
            return &album->earlier->prints[i];
    return NULL;
}
