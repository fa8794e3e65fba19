#include "common/finish/page_gbuffer.h"

#include <string.h>

#include "common/finish/bands.h"
#include "common/scratch.h"

enum { RESULT_TEXELS, RESULT_ADJACENCY };

struct gbuffer_assembly {
    const struct gbuffer *gbuffer;
    const struct texel_validity *validities;
};

/* The adjacency of a band's last row needs the row below. */
static struct texel_box window_of(const struct task_inputs *inputs, size_t band)
{
    return band_box(inputs, band, 0, 1);
}

static struct task_data validities_of_band(const void *inputs, size_t band, const void *context)
{
    const struct gbuffer_assembly *assembly = context;
    const struct gbuffer *page = assembly->gbuffer;
    struct texel_box window = window_of(inputs, band);
    struct texel_range range = layout_texels_in_rows(page->layout, page->page, window.top, window.bottom);
    return range.count
               ? (struct task_data){{{(unsigned char *)(assembly->validities + (range.first - page->first_texel)),
                                      range.count * sizeof *assembly->validities}}}
               : (struct task_data){0};
}

static bool make_band(const void *state, size_t band, const struct task_data *input, struct task_data *result,
                      struct error *error)
{
    (void)error;
    const struct task_inputs *inputs = state;
    struct texel_box box = band_box(inputs, band, 0, 0);
    struct gbuffer gbuffer;
    gbuffer_create(&gbuffer, inputs->occluders, inputs->layout, bands_page(inputs), window_of(inputs, band),
                   (const struct texel_validity *)input->parts[0].data, NULL);
    result->parts[RESULT_TEXELS] = rows_in_box(gbuffer.texels, sizeof *gbuffer.texels, box.top, box);
    result->parts[RESULT_ADJACENCY] = rows_in_box(gbuffer.adjacency, sizeof *gbuffer.adjacency, box.top, box);
    gbuffer.texels = NULL, gbuffer.adjacency = NULL;
    gbuffer_free(&gbuffer);
    return true;
}

static void store_band(const void *inputs, size_t band, struct task_data *result, void *context)
{
    const struct gbuffer *page = ((const struct gbuffer_assembly *)context)->gbuffer;
    size_t first = gbuffer_offset(page, 0, band_box(inputs, band, 0, 0).top);
    memcpy(page->texels + first, result->parts[RESULT_TEXELS].data, result->parts[RESULT_TEXELS].size);
    memcpy(page->adjacency + first, result->parts[RESULT_ADJACENCY].data, result->parts[RESULT_ADJACENCY].size);
}

const struct task_code gbuffer_tasks = {.clock = UNTIMED,
                                        .begin = bands_begin,
                                        .input_of = validities_of_band,
                                        .run = make_band,
                                        .store = store_band,
                                        .end = free};

/* Without helpers the page is written in place, which spares a copy. */
void page_gbuffer_create(struct gbuffer *gbuffer, const struct occluders *occluders, const struct layout *layout,
                         uint32_t page, const struct texel_validity *validities, struct messages *helpers)
{
    struct texel_box whole = {0, 0, (int)layout->pages[page].width, (int)layout->pages[page].height};
    if (!tasks_are_shared(helpers)) {
        gbuffer_create(gbuffer, occluders, layout, page, whole, validities, NULL);
        return;
    }
    *gbuffer = gbuffer_frame(occluders, layout, page, whole);
    gbuffer->texels = scratch_allocate((size_t)whole.right * whole.bottom, sizeof *gbuffer->texels);
    gbuffer->adjacency = scratch_allocate((size_t)whole.right * whole.bottom, sizeof *gbuffer->adjacency);
    tasks_run(TASKS_GBUFFER, &(struct task_inputs){occluders, layout, &page, sizeof page}, helpers,
              &(struct gbuffer_assembly){gbuffer, validities}, NULL);
}
