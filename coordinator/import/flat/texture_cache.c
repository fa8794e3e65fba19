#include "coordinator/import/flat/texture_cache.h"

#include <xxhash.h>

uint64_t texture_cache_key(struct bytes file, uint64_t variant)
{
    return XXH3_64bits_withSeed(file.data, file.size, variant);
}

const struct cached_image *texture_cache_find(const struct texture_cache *texture_cache, uint64_t key)
{
    for (size_t i = 0; texture_cache->previous && i < texture_cache->previous->image_count; i++)
        if (texture_cache->previous->images[i].key == key)
            return &texture_cache->previous->images[i];
    return NULL;
}
