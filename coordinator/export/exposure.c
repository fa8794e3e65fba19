#include "coordinator/export/exposure.h"

#include <assert.h>

#include "common/grouping.h"

enum { MOST_SAMPLED_TEXELS = 1 << 18 }; /* texels, roughly */

float quantile(float *values, size_t count, double share)
{
    assert(share >= 0 && share <= 1);
    if (!count)
        return 0;
    qsort(values, count, sizeof *values, compare_floats);
    return values[(size_t)(share * (double)(count - 1))];
}

float lightmaps_quantile(const struct lightmaps *lightmaps, double share)
{
    size_t area = 0, count = 0;
    for (size_t i = 0; i < lightmaps->page_count; i++)
        area += (size_t)lightmaps->pages[i].width * lightmaps->pages[i].height;
    /* The step is odd and the pages' sides are even, so the samples do not fall in a few columns. */
    size_t step = area / MOST_SAMPLED_TEXELS | 1;
    float *values = NULL;
    for (size_t i = 0; i < lightmaps->page_count; i++) {
        const struct lightmap *page = lightmaps->pages + i;
        for (size_t at = 0; at < (size_t)page->width * page->height; at += step)
            if (page->states[at] != TEXEL_EMPTY && largest(page->irradiance[at]) > 0)
                APPEND(values, count, largest(page->irradiance[at]));
    }
    float found = quantile(values, count, share);
    free(values);
    return found;
}

/* A white surface at the 95th percentile of the texels comes out near 1. */
float exposure_for_lightmaps(const struct lightmaps *lightmaps)
{
    float lux = lightmaps_quantile(lightmaps, 0.95);
    return lux > 0 ? exp2f(clamped(roundf(log2f(PI / lux)), -40, 40)) : 1;
}
