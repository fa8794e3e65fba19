/* The lightmaps as the page gets them: squares of packed texels, each marked with when it last changed.
 * page/lightmaps.js and page/shaders.js read the same bits. */
#pragma once

#include "coordinator/viewer/viewer_scene.h"

/* A zeroed one is empty. */
struct mirror {
    struct square **squares; /* each page's, row by row; NULL until it has light */
    size_t *first_squares;   /* of each page */
    size_t square_count;
    uint64_t mark; /* of the latest change */
};

void mirror_create(struct mirror *mirror, const struct layout *layout);
void mirror_free(struct mirror *mirror);

/* Takes one of the layout's tiles from the sums, or all from the finished lightmaps. */
void mirror_take_tile(struct mirror *mirror, const struct viewer_scene *scene, size_t tile);
void mirror_take_lightmaps(struct mirror *mirror, const struct lightmaps *lightmaps);

/* Some megabytes of the earliest changes after a mark: as doubles, the mark to ask with next and how many squares
 * are left; then for each square, its page, column and row of texels, and two words a texel. */
struct bytes mirror_changes(const struct mirror *mirror, uint64_t since);
