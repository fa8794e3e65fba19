/* Direct light is filtered separately from bounced light, whose noise would hide its hard edges. */
#include "common/finish/denoise.h"

#include "common/finish/atrous_filter.h"
#include "common/finish/shrinkage.h"
#include "common/parallel.h"
#include "common/scratch.h"

struct denoising {
    const struct gbuffer *gbuffer;
    const struct uv_lookup *uv_lookup;
    const struct sums *sums;
    struct lightmap *map;
    struct filter_features features;

    /* The sum of the terms that have been denoised. It is the lightmap's irradiance, unless the directional layer
     * still needs the raw one. */
    vec3 *light;

    /* There is a signal for each basic term. They stay zero where there are no samples, so the layers can reuse the
     * first without clearing. */
    struct signal signals[BASIC_TERMS];
    uint32_t term;
    void (*move)(struct denoising *denoising, size_t at);
};

static void move_run(void *context, size_t first, size_t end)
{
    struct denoising *denoising = context;
    for (size_t at = first; at < end; at++)
        if (denoising->map->samples[at])
            denoising->move(denoising, at);
}

static size_t page_area(const struct denoising *denoising)
{
    return (size_t)denoising->map->width * denoising->map->height;
}

/* Calls `move` for each texel that has samples. */
static void move_all(struct denoising *denoising, void (*move)(struct denoising *denoising, size_t at))
{
    denoising->move = move;
    parallel_for(page_area(denoising), 1 << 14, move_run, denoising);
}

static void load_light(struct denoising *denoising, size_t at)
{
    uint32_t index = denoising->gbuffer->texels[at].index;
    for (uint32_t term = 0; term < BASIC_TERMS; term++) {
        struct signal *signal = &denoising->signals[term];
        float variance = signal->variances[at] = sums_variance(denoising->sums, index, term);
        signal->terms[at] = with_w(xyz(sums_mean(denoising->sums, index, term)), greater(variance, 0));
    }
}

static void store_light(struct denoising *denoising, size_t at)
{
    denoising->light[at] =
        xyz(plus4(denoising->signals[TERM_DIRECT].terms[at], denoising->signals[TERM_BOUNCED].terms[at]));
}

static void store_total(struct denoising *denoising, size_t at)
{
    denoising->map->irradiance[at] = denoising->light[at];
}

static void denoise_terms(void *context, size_t first, size_t end)
{
    struct denoising *denoising = context;
    for (struct signal *signal = denoising->signals + first; signal < denoising->signals + end; signal++) {
        atrous_filter(&denoising->features, signal);
        shrink_noisy_texels(denoising->gbuffer, denoising->uv_lookup, &denoising->features, denoising->map->states,
                            signal);
    }
}

/* The terms run side by side, so that threads have work while the last chart of one of them is filtered. */
static void denoise_light(struct denoising *denoising)
{
    move_all(denoising, load_light);
    parallel_for(BASIC_TERMS, 1, denoise_terms, denoising);
    move_all(denoising, store_light);
}

enum { DIRECTION_EDGE_STOP, DIRECTION_LIGHT, DIRECTION_X, DIRECTION_TERMS = DIRECTION_X + 3 };

/* Bounced light comes from all directions, so its direction is noisy even where its amount is not. */
static void load_direction(struct denoising *denoising, size_t at)
{
    const struct lightmap *map = denoising->map;
    vec4 *terms = &denoising->signals->terms[at * DIRECTION_TERMS];
    terms[DIRECTION_EDGE_STOP] = (vec4){brightness(map->directional[0][at]), brightness(map->directional[1][at]),
                                        brightness(map->directional[2][at]), 0};
    terms[DIRECTION_LIGHT] = with_w(map->irradiance[at], 0);
    for (int axis = 0; axis < 3; axis++)
        terms[DIRECTION_X + axis] = with_w(map->directional[axis][at], 0);
    float bounced = brightness(xyz(sums_mean(denoising->sums, denoising->gbuffer->texels[at].index, TERM_BOUNCED)));
    float amount = square(map->error[at] * brightness(map->irradiance[at]));
    denoising->signals->variances[at] = amount / 3 + square(bounced / 4) / (float)map->samples[at];
}

/* The direction comes from the filter, and its length is scaled to match the denoised irradiance. */
static void store_direction(struct denoising *denoising, size_t at)
{
    const vec4 *terms = &denoising->signals->terms[at * DIRECTION_TERMS];
    vec3 mixed = xyz(terms[DIRECTION_LIGHT]), light = denoising->light[at];
    vec3 factor = {mixed.x > 0 ? light.x / mixed.x : 0, mixed.y > 0 ? light.y / mixed.y : 0,
                   mixed.z > 0 ? light.z / mixed.z : 0};
    for (int axis = 0; axis < 3; axis++)
        denoising->map->directional[axis][at] = product(xyz(terms[DIRECTION_X + axis]), factor);
}

/* Returns the variance of a mean of ones and zeros. Stratified samples have about half the variance of random
 * ones. */
static float share_variance(float share, uint32_t samples)
{
    return greater(share * (1 - share), 0) / (2.0f * (float)samples);
}

/* `denoising->term` is a channel of the shadowmask, or NONE for the occlusion. */
static float *mask_value(const struct denoising *denoising, size_t at)
{
    const struct lightmap *map = denoising->map;
    return denoising->term == NONE ? &map->occlusion[at] : (float *)&map->shadowmask[at] + denoising->term;
}

static void load_mask(struct denoising *denoising, size_t at)
{
    denoising->signals->terms[at] = with_w(splat(*mask_value(denoising, at)), 0);
    denoising->signals->variances[at] = share_variance(*mask_value(denoising, at), denoising->map->samples[at]);
}

static void store_mask(struct denoising *denoising, size_t at)
{
    *mask_value(denoising, at) = denoising->signals->terms[at].x;
}

static void denoise_layer(struct denoising *denoising, void (*load)(struct denoising *, size_t),
                          void (*store)(struct denoising *, size_t))
{
    move_all(denoising, load);
    atrous_filter(&denoising->features, denoising->signals);
    move_all(denoising, store);
}

void denoise_page(struct page_buffers *buffers, const struct uv_lookup *uv_lookup, const struct sums *sums)
{
    struct lightmap *map = &buffers->map;
    struct denoising denoising = {&buffers->gbuffer,
                                  uv_lookup,
                                  sums,
                                  map,
                                  buffers->features,
                                  .signals = {buffers->signals[TERM_DIRECT], buffers->signals[TERM_BOUNCED]}};
    buffers->features = (struct filter_features){0};
    buffers->signals[TERM_DIRECT] = buffers->signals[TERM_BOUNCED] = (struct signal){0};
    denoising.light = map->directional[0] ? scratch_allocate(page_area(&denoising), sizeof(vec3)) : map->irradiance;
    filter_features_find_runs(&denoising.features, denoising.gbuffer, map);
    denoise_light(&denoising);
    signal_free(&denoising.signals[1]);
    for (denoising.term = 0; map->shadowmask && denoising.term < 4; denoising.term++)
        denoise_layer(&denoising, load_mask, store_mask);
    denoising.term = NONE;
    if (map->occlusion)
        denoise_layer(&denoising, load_mask, store_mask);
    signal_free(denoising.signals);
    if (map->directional[0]) {
        *denoising.signals = signal_create(&denoising.features, DIRECTION_TERMS);
        denoise_layer(&denoising, load_direction, store_direction);
        signal_free(denoising.signals);
        move_all(&denoising, store_total);
        scratch_free(denoising.light);
    }
    filter_features_free(&denoising.features);
}
