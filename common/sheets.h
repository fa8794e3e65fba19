/* Sheets: the sets of triangles that hang together by their edges, whatever their vertices' numbers. */
#pragma once

#include "kernels/scene.h"

struct sheets {
    uint32_t *of_triangle; /* owned: the number of each one's sheet */
    float *rim_lengths;    /* owned: for each triangle, the length of its edges at which its sheet ends */
    uint32_t count;
};

/* Of `count` triangles of the scene. Faces that are back to back end together, so they have a rim too. */
struct sheets sheets_find(const struct scene *scene, const struct triangle *triangles, uint32_t count);
void sheets_free(struct sheets *sheets);
