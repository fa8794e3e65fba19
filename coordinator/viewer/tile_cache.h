/* The lightmaps as the page gets them: squares of packed texels, each marked with when it last changed.
 * page/lightmaps.js and page/shaders.js read the same bits. */
#pragma once

#include "coordinator/viewer/viewer_scene.h"

/* A zeroed one is empty. */
struct tile_cache {
    struct cached_tile **tiles; /* each page's, row by row; NULL until it has light */
    size_t *first_tiles;        /* of each page */
    size_t tile_count;
    uint64_t version; /* of the latest change */
};

void tile_cache_create(struct tile_cache *cache, const struct layout *layout);
void tile_cache_free(struct tile_cache *cache);

/* Takes one of the layout's tiles from the sums, or all from the finished lightmaps. */
void tile_cache_update_tile(struct tile_cache *cache, const struct viewer_scene *scene, size_t tile);
void tile_cache_update_lightmaps(struct tile_cache *cache, const struct lightmaps *lightmaps);

/* Some megabytes of the earliest changes after a mark: as doubles, the mark to ask with next and how many squares
 * are left; then for each square, its page, column and row of texels, and two words a texel. */
struct bytes tile_cache_changes(const struct tile_cache *cache, uint64_t since);
