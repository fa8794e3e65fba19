/* Which files a scene's images were decoded from, so that an edited scene can copy them and need not decode again. */
#pragma once

#include "common/memory.h"
#include "kernels/scene.h"

struct print {
    uint64_t key; /* a hash of the file, and of how it was read */
    uint32_t first_pixel;
    uint8_t least_alpha;
};

struct sky_print {
    uint64_t key;  /* likewise; 0: the sky has no image */
    size_t broken; /* values that were not finite */
    float ceiling; /* which infinity became */
};

/* A zeroed one is empty. */
struct texture_cache {
    struct print *prints; /* owned */
    size_t image_count;
    struct sky_print sky;

    /* To copy from, or NULL. They are read only while the scene is flattened. */
    const struct texture_cache *earlier;
    const struct scene *earlier_scene;
};

uint64_t texture_cache_key(struct bytes file, uint64_t manner);

/* The earlier album's print, or NULL. */
const struct print *texture_cache_find(const struct texture_cache *texture_cache, uint64_t key);
