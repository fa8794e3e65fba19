#include "coordinator/export/exposure.h"

enum { MOST_SAMPLED_TEXELS = 1 << 18 }; /* texels, roughly */

static int compare_floats(const void *a, const void *b)
{
    return (*(const float *)a > *(const float *)b) - (*(const float *)a < *(const float *)b);
}

float quantile(float *values, size_t count, double share)
{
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
    size_t step = area / MOST_SAMPLED_TEXELS | 1; /* odd, and sides are even: it does not keep to a few columns */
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

/* White paint among the brightest twentieth of the texels comes out near 1. */
float exposure_for_lightmaps(const struct lightmaps *lightmaps)
{
    float lux = lightmaps_quantile(lightmaps, 0.95);
    return lux > 0 ? exp2f(clamped(roundf(log2f(PI / lux)), -40, 40)) : 1;
}
