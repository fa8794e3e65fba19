/* Where the pilot's paths start. */
#pragma once

#include "common/layout.h"
#include "coordinator/import/model/model.h"

struct start_surfaces {
    const struct model *model;
    const struct scene *scene;

    /* For a light group, its texels; otherwise NULL, for all that is lightmapped. */
    const struct layout *layout;
    const uint8_t *halvings; /* as in struct workload */
    uint32_t all_texels;     /* of the whole bake */
};

/* Returns each path's first point, for the caller to free. Its barycentrics are NaN if the path is to draw them. */
struct surface_point *spread_starts(const struct start_surfaces *surfaces, size_t count);

double lightmapped_area(const struct model *model, const struct scene *scene);

/* What a group is of the whole bake. Both are 1 for all that is lightmapped. */
struct start_share {
    double of_samples;
    double of_area; /* that those would cover, if every texel had as many as its best */
};

struct start_share start_share_of(const struct start_surfaces *surfaces);
