/* Finds sheets, which are the connected components of triangles that share edges. Edges are matched by position, not
 * by vertex index. */
#pragma once

#include "kernels/scene.h"

struct sheets {
    uint32_t *of_triangle; /* owned; the index of each triangle's sheet */
    float *rim_lengths;    /* owned; for each triangle, the length of its edges on its sheet's boundary */
    uint32_t count;
};

/* Finds the sheets among `count` triangles of the scene. An edge where two back-to-back faces end counts as a
 * boundary too. */
struct sheets sheets_find(const struct scene *scene, const struct triangle *triangles, uint32_t count);
void sheets_free(struct sheets *sheets);
