#include "coordinator/export/exposure.h"

#include <assert.h>

#include "common/grouping.h"
#include "coordinator/export/shading.h"

enum { MOST_SAMPLED_TEXELS = 1 << 18 }; /* texels, roughly */

static const float most_over_median = 3, most_highlight = 16, most_over_white = 1e4f;
static const double suited_share = 0.8; /* of the viewpoints, which are not overexposed */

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

/* Returns the lux at which white paint should come out as 1, or 0 if nothing is lit. A patch of sun may be brighter. */
static float meter(const struct lightmap_shading *shading, const struct viewpoint *viewpoint, bool is_view)
{
    float values[VIEWPOINT_RAYS];
    size_t count = 0;
    for (const struct hit *hit = viewpoint->hits; hit < viewpoint->hits + viewpoint->hit_count; hit++)
        count += (values[count] = largest(shading_irradiance(shading, *hit))) > 0;
    float bright = quantile(values, count, 0.95), least = quantile(values, count, 0.98) / most_highlight;
    return is_view ? greater(lesser(bright, most_over_median * quantile(values, count, 0.5)), least) : bright;
}

/* Returns a weighted quantile of the viewpoints that see light. If none does, it meters all surfaces. */
static float meter_viewpoints(const struct baked_scene *baked, const struct viewpoints *viewpoints)
{
    struct lightmap_shading shading = shading_create(baked);
    struct reading {
        float lux, weight;
    } *readings = allocate(viewpoints->count, sizeof *readings);
    double total = 0, under = 0;
    for (size_t i = 0; i < viewpoints->count; i++) {
        float lux = meter(&shading, &viewpoints->items[i], true);
        readings[i] = (struct reading){lux, lux > 0 ? viewpoints->items[i].weight : 0};
        total += readings[i].weight;
    }
    qsort(readings, viewpoints->count, sizeof *readings, compare_floats);
    float lux = 0;
    for (size_t i = 0; i < viewpoints->count && total > 0 && under <= suited_share * total;
         under += readings[i++].weight)
        lux = readings[i].lux;
    lux = lux > 0 ? lux : meter(&shading, &viewpoints->overall, false);
    free(readings);
    shading_free(&shading);
    return lux;
}

/* Daylight outside a dark room must still fit in half floats. */
float exposure_choose(const struct baked_scene *baked, const struct viewpoints *viewpoints)
{
    float lux = viewpoints->overall.hit_count ? meter_viewpoints(baked, viewpoints) : 0;
    lux = lux > 0 ? greater(lux, lightmaps_quantile(baked->lightmaps, 0.999) / most_over_white)
                  : lightmaps_quantile(baked->lightmaps, 0.95);
    return lux > 0 ? exp2f(clamped(roundf(log2f(PI / lux)), -40, 40)) : 1;
}
