#include "common/finish/page_buffers.h"

#include "common/finish/page_gbuffer.h"
#include "common/finish/planes.h"
#include "common/parallel.h"

struct page_buffers *page_buffers_create(const struct occluders *occluders, const struct layout *layout, uint32_t page,
                                         const struct texel_validity *validities, enum denoiser denoiser,
                                         struct messages *helpers)
{
    struct gbuffer gbuffer;
    page_gbuffer_create(&gbuffer, occluders, layout, page, validities, helpers);
    return page_buffers_from_gbuffer(&gbuffer, denoiser);
}

struct page_buffers *page_buffers_from_gbuffer(struct gbuffer *gbuffer, enum denoiser denoiser)
{
    struct page_buffers *buffers = allocate(1, sizeof *buffers);
    buffers->map = lightmap_create(gbuffer->layout->pages[gbuffer->page], gbuffer->occluders->scene->settings.layers);
    buffers->gbuffer = *gbuffer;
    *gbuffer = (struct gbuffer){0};
    if (denoiser != DENOISE_OFF) {
        filter_features_create(&buffers->features, &buffers->gbuffer);
        for (int term = 0; term < BASIC_TERMS; term++)
            buffers->signals[term] = signal_create(&buffers->features, 1);
    }
    return buffers;
}

void page_buffers_touch(const struct page_buffers *buffers)
{
    const struct lightmap *map = &buffers->map;
    size_t area = (size_t)map->width * map->height;
    struct planes planes = lightmap_planes(map);
    for (const struct plane *plane = planes.each; plane < planes.each + planes.count; plane++)
        parallel_touch(plane->values, area * plane->channels * sizeof(float));
    parallel_touch(map->samples, area * sizeof *map->samples);
    parallel_touch(map->error, area * sizeof *map->error);
    parallel_touch(map->states, area);
    if (!buffers->features.run_lengths)
        return;
    parallel_touch(buffers->features.run_lengths, area * STEP_KINDS);
    for (const struct signal *signal = buffers->signals; signal < buffers->signals + BASIC_TERMS; signal++) {
        parallel_touch(signal->terms, area * sizeof *signal->terms);
        parallel_touch(signal->variances, area * sizeof *signal->variances);
        parallel_touch(signal->pool->memory, signal->pool->size);
    }
}

void page_buffers_destroy(struct page_buffers *buffers)
{
    if (!buffers)
        return;
    gbuffer_free(&buffers->gbuffer);
    lightmap_free(&buffers->map);
    filter_features_free(&buffers->features);
    for (int term = 0; term < BASIC_TERMS; term++)
        signal_free(&buffers->signals[term]);
    free(buffers);
}
