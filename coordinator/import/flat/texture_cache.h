/* Which files a scene's images were decoded from, so that an edited scene can copy them and need not decode again. */
#pragma once

#include "common/memory.h"
#include "kernels/scene.h"

struct cached_image {
    uint64_t key; /* a hash of the file, and of how it was read */
    uint32_t first_pixel;
    uint8_t min_alpha;
};

struct cached_sky {
    uint64_t key;  /* likewise; 0: the sky has no image */
    size_t broken; /* values that were not finite */
    float ceiling; /* which infinity became */
};

/* A zeroed one is empty. */
struct texture_cache {
    struct cached_image *images; /* owned */
    size_t image_count;
    struct cached_sky sky;

    /* To copy from, or NULL. They are read only while the scene is flattened. */
    const struct texture_cache *previous;
    const struct scene *previous_scene;
};

uint64_t texture_cache_key(struct bytes file, uint64_t variant);

/* The earlier album's print, or NULL. */
const struct cached_image *texture_cache_find(const struct texture_cache *texture_cache, uint64_t key);
