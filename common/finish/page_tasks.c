#include "common/finish/page_tasks.h"

#include <assert.h>

#include "common/finish/denoise.h"
#include "common/finish/subset.h"
#include "common/parallel.h"
#include "common/scratch.h"

enum { INPUT_VALIDITIES, INPUT_SAMPLES, INPUT_WHOLE, INPUT_TAIL };

/* Lists each image of a struct lightmap, with its part of a task's result. */
#define LIGHTMAP_IMAGES(X) \
    X(irradiance, 0)       \
    X(samples, 1)          \
    X(error, 2)            \
    X(states, 3) X(directional[0], 4) X(directional[1], 5) X(directional[2], 6) X(shadowmask, 7) X(occlusion, 8)
enum { RESULT_OWNERS = 9, RESULT_SLIVERS };

/* What one rank's tasks share. */
struct finishing_state {
    const struct occluders *occluders;
    const struct layout *layout;
    struct uv_lookup own_uv_lookup; /* zero if the parameters came with one */
    struct page_finishing_parameters parameters;
};

struct page_finishing {
    struct sums sums;                        /* of the page's texels; borrowed */
    const struct texel_validity *validities; /* likewise */
    struct page_buffers *buffers;
};

static void scatter_means(void *context, size_t first, size_t end)
{
    const struct page_finishing *finishing = context;
    const struct sums *sums = &finishing->sums;
    const struct lightmap *map = &finishing->buffers->map;
    const struct gbuffer *gbuffer = &finishing->buffers->gbuffer;
    uint32_t layers = gbuffer->occluders->scene->settings.layers;
    for (size_t at = first; at < end; at++) {
        if (!(gbuffer->texels[at].coverage > 0))
            continue;
        uint32_t texel = gbuffer->texels[at].index;
        assert(texel < sums->count);
        map->states[at] = texel_state_of(finishing->validities[texel]);
        map->samples[at] = sums->samples[texel];
        map->error[at] = sums_error(sums, texel);
        map->irradiance[at] = xyz(plus4(sums_mean(sums, texel, TERM_DIRECT), sums_mean(sums, texel, TERM_BOUNCED)));
        for (int axis = 0; axis < 3 && map->directional[0]; axis++)
            map->directional[axis][at] =
                xyz(sums_mean(sums, texel, layer_first_term(layers, LAYER_DIRECTIONAL) + axis));
        if (map->shadowmask)
            map->shadowmask[at] = sums_mean(sums, texel, layer_first_term(layers, LAYER_SHADOWMASK));
        if (map->occlusion)
            map->occlusion[at] = sums_mean(sums, texel, layer_first_term(layers, LAYER_OCCLUSION)).x;
    }
}

static void end_finishing(void *context)
{
    struct finishing_state *state = context;
    uv_lookup_free(&state->own_uv_lookup);
    scratch_trim();
    free(state);
}

static void *begin_finishing(const struct task_inputs *inputs, size_t *count)
{
    struct finishing_state *state = allocate(1, sizeof *state);
    *state = (struct finishing_state){inputs->occluders, inputs->layout,
                                      .parameters = *(const struct page_finishing_parameters *)inputs->parameters};
    if (!state->parameters.uv_lookup) {
        state->own_uv_lookup = uv_lookup_create(inputs->layout, inputs->occluders->scene->triangle_count);
        state->parameters.uv_lookup = &state->own_uv_lookup;
    }
    *count = inputs->layout->page_count - state->parameters.first_page;
    return state;
}

static size_t page_of(const struct finishing_state *state, size_t task)
{
    return state->parameters.first_page + task;
}

static struct bytes rows_of(const void *array, size_t row_size, size_t first, size_t count)
{
    return array && count ? (struct bytes){(unsigned char *)array + first * row_size, count * row_size}
                          : (struct bytes){0};
}

/* A page's texels have consecutive numbers. */
static struct task_data page_input(const void *shared, size_t task, const void *context)
{
    size_t page = page_of(shared, task);
    const struct layout *layout = ((const struct finishing_state *)shared)->layout;
    const struct page_finishing_context *whole = context;
    struct texel_range range = layout_texels_in_rows(layout, page, 0, (int)layout->pages[page].height);
    size_t first = range.first, count = range.count, row_size = whole->sums->term_count * sizeof(vec4);
    return (struct task_data){{[INPUT_VALIDITIES] = rows_of(whole->validities, sizeof *whole->validities, first, count),
                               [INPUT_SAMPLES] = rows_of(whole->sums->samples, sizeof(uint32_t), first, count),
                               [INPUT_WHOLE] = rows_of(whole->sums->whole, row_size, first, count),
                               [INPUT_TAIL] = rows_of(whole->sums->tail, row_size, first, count)}};
}

static struct sums sums_in(const struct task_data *input, uint32_t layers)
{
    return (struct sums){.count = input->parts[INPUT_SAMPLES].size / sizeof(uint32_t),
                         .term_count = texel_term_count(layers),
                         .samples = (uint32_t *)input->parts[INPUT_SAMPLES].data,
                         .whole = (vec4 *)input->parts[INPUT_WHOLE].data,
                         .tail = (vec4 *)input->parts[INPUT_TAIL].data};
}

static struct page_buffers *take_buffers(const struct finishing_state *state, size_t page,
                                         const struct texel_validity *validities)
{
    const struct page_finishing_parameters *parameters = &state->parameters;
    if (parameters->gbuffers && parameters->gbuffers[page].texels)
        return page_buffers_from_gbuffer(&parameters->gbuffers[page], parameters->denoiser);
    if (parameters->whole_gbuffers) {
        struct gbuffer gbuffer = subset_gbuffer(&parameters->whole_gbuffers[page], state->occluders, state->layout);
        return page_buffers_from_gbuffer(&gbuffer, parameters->denoiser);
    }
    if (!parameters->ahead)
        return page_buffers_create(state->occluders, state->layout, page, validities, parameters->denoiser,
                                   parameters->band_helpers);
    struct page_buffers *buffers = *parameters->ahead;
    *parameters->ahead = NULL;
    return buffers;
}

/* Returns the page's buffers, whose lightmap has the denoised light. */
static struct page_buffers *denoise(const struct finishing_state *state, size_t page, const struct task_data *input)
{
    const struct texel_validity *validities = (const struct texel_validity *)input->parts[INPUT_VALIDITIES].data;
    struct page_buffers *buffers = take_buffers(state, page, validities);
    struct page_finishing finishing = {sums_in(input, state->occluders->scene->settings.layers), validities, buffers};
    finishing.sums.cached = state->parameters.cached;
    parallel_for((size_t)buffers->map.width * buffers->map.height, 1 << 14, scatter_means, &finishing);
    if (state->parameters.denoiser != DENOISE_OFF)
        denoise_page(buffers, state->parameters.uv_lookup, &finishing.sums);
    return buffers;
}

static bool finish_page(const void *shared, size_t task, const struct task_data *input, struct task_data *result,
                        struct error *error)
{
    (void)error;
    const struct finishing_state *state = shared;
    size_t page = page_of(state, task);
    struct slivers slivers = {0};
    uint32_t *owners = NULL;
    stage_clock_start(TIMED_DENOISE);
    stage_clock_set_progress(TIMED_DENOISE, (double)page / (double)state->layout->page_count);
    struct page_buffers *buffers = denoise(state, page, input);
    struct lightmap *map = &buffers->map;
    stage_clock_stop(TIMED_DENOISE);
    TIMED(TIMED_FILL, owners = fill_page(&buffers->gbuffer, map, state->parameters.band_helpers, &slivers));

    size_t area = (size_t)map->width * map->height;
#define GIVE_IMAGE(image, part) result->parts[part] = rows_of(map->image, sizeof *map->image, 0, area);
    LIGHTMAP_IMAGES(GIVE_IMAGE)
    result->parts[RESULT_OWNERS] = rows_of(owners, sizeof *owners, 0, area);
    result->parts[RESULT_SLIVERS] = rows_of(slivers.items, sizeof *slivers.items, 0, slivers.count);
    *map = (struct lightmap){0};
    page_buffers_destroy(buffers);
    return true;
}

static void store_page(const void *shared, size_t task, struct task_data *result, void *context)
{
    const struct finished_pages *whole = ((const struct page_finishing_context *)context)->pages;
    size_t page = page_of(shared, task);
    struct page size = ((const struct finishing_state *)shared)->layout->pages[page];
    struct lightmap *map = &whole->lightmaps.pages[page];
    *map = (struct lightmap){.width = size.width, .height = size.height};
#define TAKE_IMAGE(image, part) map->image = (void *)result->parts[part].data;
    LIGHTMAP_IMAGES(TAKE_IMAGE)
    whole->owners[page] = (uint32_t *)result->parts[RESULT_OWNERS].data;
    whole->slivers[page] = (struct slivers){(struct sliver *)result->parts[RESULT_SLIVERS].data,
                                            result->parts[RESULT_SLIVERS].size / sizeof(struct sliver)};
    *result = (struct task_data){0};
}

const struct task_code page_finishing_tasks = {.clock = UNTIMED,
                                               .uses_all_threads = true,
                                               .begin = begin_finishing,
                                               .input_of = page_input,
                                               .run = finish_page,
                                               .store = store_page,
                                               .end = end_finishing};
