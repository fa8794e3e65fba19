/* A lightmap's layers as plain float images of one size, so that they are all filled, stitched and dilated alike. */
#pragma once

#include "common/finish/finish.h"

enum { MAX_PLANES = 6 };

struct plane {
    float *values; /* borrowed; row-major */
    int channels;  /* at most four */
};

struct planes {
    struct plane each[MAX_PLANES];
    int count, width, height;
};

static inline vec4 min4(vec4 a, vec4 b)
{
    return with_w(min3(xyz(a), xyz(b)), lesser(a.w, b.w));
}

static inline vec4 max4(vec4 a, vec4 b)
{
    return with_w(max3(xyz(a), xyz(b)), greater(a.w, b.w));
}

/* Returns the irradiance, followed by whichever other layers the lightmap has. */
struct planes lightmap_planes(const struct lightmap *map);

void planes_copy(const struct planes *planes, size_t to, size_t from);
void planes_clear(const struct planes *planes, size_t pixel);

/* Dilates the marked texels: each texel within `reach` (at most 126) of one whose mark is not 0 copies the nearest
 * such texel. */
void planes_dilate(const struct planes *planes, const uint32_t *marks, int reach);
