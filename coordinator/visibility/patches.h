/* Divides a primitive into patches: sets of triangles that get their texels on the same sides. Deciding for each
 * triangle alone would break charts into specks. */
#pragma once

#include "common/grouping.h"
#include "coordinator/import/model/model.h"

/* A sheet is a set of triangles that are joined by edges and wound alike. Each large, smooth region of a sheet is a
 * patch, and the rest of the sheet is one more. Areas are in the scene's units, at one instance. */
struct patches {
    struct buckets triangles; /* by patch */
    uint32_t count;
    float *area_cdf;     /* owned: for each of `triangles.items`, its area and that of those before it in its patch */
    float *sheet_areas;  /* owned: for each patch */
    uint8_t *open_edges; /* owned: for each triangle, bit k is set if no other has its edge from corner k to the next */
};

/* `placed` are the primitive's triangles in the flat scene, at the instance that gives the areas. */
struct patches patches_find(const struct primitive *primitive, const struct scene *scene,
                            const struct triangle *placed);
void patches_free(struct patches *patches);

float patches_area(const struct patches *patches, uint32_t patch);

/* Samples a triangle of the patch in proportion to its area, by inverting the CDF at `fraction`. */
uint32_t patches_sample(const struct patches *patches, uint32_t patch, float fraction);
