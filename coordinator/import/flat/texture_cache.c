#include "coordinator/import/flat/texture_cache.h"

#include <xxhash.h>

uint64_t texture_cache_key(struct bytes file, uint64_t manner)
{
    return XXH3_64bits_withSeed(file.data, file.size, manner);
}

const struct print *texture_cache_find(const struct texture_cache *texture_cache, uint64_t key)
{
    for (size_t i = 0; texture_cache->earlier && i < texture_cache->earlier->image_count; i++)
        if (texture_cache->earlier->images[i].key == key)
            return &texture_cache->earlier->images[i];
    return NULL;
}
