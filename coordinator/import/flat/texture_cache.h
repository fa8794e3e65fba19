/* Records which file each of a scene's images was decoded from, so that after an edit the pixels can be copied
 * instead of decoded again. */
#pragma once

#include "common/memory.h"
#include "kernels/scene.h"

struct cached_image {
    uint64_t key; /* a hash of the file, and of how it was read */
    uint32_t first_pixel;
    uint8_t min_alpha;
};

struct cached_sky {
    uint64_t key;  /* a hash of the file, or 0 if the sky has no image */
    size_t broken; /* the number of values that were not finite */
    float ceiling; /* the value that replaced infinity */
};

/* A zeroed one is empty. */
struct texture_cache {
    struct cached_image *images; /* owned */
    size_t image_count;
    struct cached_sky sky;

    /* The cache and scene to copy from, or NULL. They are read only while the scene is flattened. */
    const struct texture_cache *previous;
    const struct scene *previous_scene;
};

uint64_t texture_cache_key(struct bytes file, uint64_t variant);

/* Returns the previous cache's image with this key, or NULL. */
const struct cached_image *texture_cache_find(const struct texture_cache *texture_cache, uint64_t key);
