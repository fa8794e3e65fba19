#include "common/finish/fill.h"

#include <string.h>

#include "common/finish/band_fill.h"
#include "common/finish/bands.h"
#include "common/finish/planes.h"
#include "common/parallel.h"

enum { INPUT_TEXELS, INPUT_ADJACENCY, INPUT_IRRADIANCE, INPUT_SAMPLES, INPUT_STATES };
enum { RESULT_OWNERS, RESULT_FILLS, RESULT_FIXES, RESULT_SLIVERS };

struct page_fill {
    const struct gbuffer *gbuffer;
    const struct lightmap *map;
    uint32_t *owners;
    struct task_data *results; /* of each band */
};

static struct texel_box window_of(const struct task_inputs *inputs, size_t band)
{
    return band_box(inputs, band, FILL_MARGIN, FILL_MARGIN);
}

static struct task_data input_of_band(const void *inputs, size_t band, const void *context)
{
    const struct page_fill *page = context;
    struct texel_box window = window_of(inputs, band);
#define ROWS_OF(image) rows_in_box(image, sizeof *(image), 0, window)
    return (struct task_data){{[INPUT_TEXELS] = ROWS_OF(page->gbuffer->texels),
                               [INPUT_ADJACENCY] = ROWS_OF(page->gbuffer->adjacency),
                               [INPUT_IRRADIANCE] = ROWS_OF(page->map->irradiance),
                               [INPUT_SAMPLES] = ROWS_OF(page->map->samples),
                               [INPUT_STATES] = ROWS_OF(page->map->states)}};
}

static struct band_fill band_fill_create(const struct task_inputs *inputs, size_t band, const struct task_data *input)
{
    struct band_fill fill = {
        band_box(inputs, band, 0, 0),
        gbuffer_frame(inputs->occluders, inputs->layout, bands_page(inputs), window_of(inputs, band)),
        .map = {.irradiance = (vec3 *)input->parts[INPUT_IRRADIANCE].data,
                .samples = (uint32_t *)input->parts[INPUT_SAMPLES].data,
                .states = input->parts[INPUT_STATES].data}};
    fill.gbuffer.texels = (void *)input->parts[INPUT_TEXELS].data;
    fill.gbuffer.adjacency = (void *)input->parts[INPUT_ADJACENCY].data;
    fill.sources = reallocate(NULL, input->parts[INPUT_STATES].size, sizeof *fill.sources);
    fill.owners = reallocate(NULL, input->parts[INPUT_STATES].size, sizeof *fill.owners);
    return fill;
}

/* At first each texel shows its own light. */
static void find_owners(const struct band_fill *fill)
{
    const struct gbuffer *gbuffer = &fill->gbuffer;
    for (int y = gbuffer->top; y < gbuffer->top + gbuffer->height; y++)
        for (int x = 0; x < gbuffer->width; x++) {
            size_t at = gbuffer_offset(gbuffer, x, y);
            enum texel_state state = fill->map.states[at];
            bool open =
                state == TEXEL_BAKED && fill->map.samples[at] && !gbuffer_count_sides(gbuffer, x, y, ADJACENCY_BLOCKED);
            fill->sources[at] = state == TEXEL_EMPTY ? NONE : at;
            fill->owners[at] = state == TEXEL_EMPTY ? UNFILLED : open ? gbuffer->texels[at].chart + 1 : UNOWNED;
        }
}

/* Lists the band's texels that show the light of another. */
static struct bytes list_fills(const struct band_fill *fill)
{
    const struct gbuffer *gbuffer = &fill->gbuffer;
    struct light_copy *fills = NULL;
    size_t count = 0, skipped = (size_t)gbuffer->top * gbuffer->width;
    for (size_t at = gbuffer_offset(gbuffer, 0, fill->band.top); at < gbuffer_offset(gbuffer, 0, fill->band.bottom);
         at++)
        if (fill->sources[at] != NONE && fill->sources[at] != at)
            APPEND(fills, count, (struct light_copy){skipped + fill->sources[at], skipped + at});
    return (struct bytes){(unsigned char *)fills, count * sizeof *fills};
}

static bool fill_band(const void *inputs, size_t band, const struct task_data *input, struct task_data *result,
                      struct error *error)
{
    (void)error;
    struct band_fill fill = band_fill_create(inputs, band, input);
    find_owners(&fill);
    fill_buried_texels(&fill);
    fill_gutters(&fill);
    fix_wall_leaks(&fill);
    struct bytes owners = rows_in_box(fill.owners, sizeof *fill.owners, fill.gbuffer.top, fill.band);
    *result = (struct task_data){
        {[RESULT_OWNERS] = {memmove(fill.owners, owners.data, owners.size), owners.size},
         [RESULT_FILLS] = list_fills(&fill),
         [RESULT_FIXES] = {(unsigned char *)fill.copies, fill.copy_count * sizeof *fill.copies},
         [RESULT_SLIVERS] = {(unsigned char *)fill.slivers.items, fill.slivers.count * sizeof *fill.slivers.items}}};
    free(fill.sources);
    free(fill.gbuffer.tiles);
    return true;
}

/* The light is copied only when no task reads the page any more. */
static void store_band(const void *inputs, size_t band, struct task_data *result, void *context)
{
    const struct page_fill *page = context;
    struct bytes owners = result->parts[RESULT_OWNERS];
    memcpy(rows_in_box(page->owners, sizeof *page->owners, 0, band_box(inputs, band, 0, 0)).data, owners.data,
           owners.size);
    page->results[band] = *result;
    page->results[band].parts[RESULT_OWNERS] = (struct bytes){0};
    *result = (struct task_data){{[RESULT_OWNERS] = owners}};
}

const struct task_code fill_tasks = {.clock = UNTIMED,
                                     .begin = bands_begin,
                                     .input_of = input_of_band,
                                     .run = fill_band,
                                     .store = store_band,
                                     .end = free};

/* A source is never filled itself, so the order does not matter. */
static void copy_fills(void *context, size_t first, size_t end)
{
    const struct page_fill *page = context;
    struct planes planes = lightmap_planes(page->map);
    for (size_t band = first; band < end; band++) {
        struct bytes list = page->results[band].parts[RESULT_FILLS];
        const struct light_copy *fills = (const struct light_copy *)list.data;
        for (size_t i = 0; i < list.size / sizeof *fills; i++)
            planes_copy(&planes, fills[i].to, fills[i].from);
    }
}

static void copy_fixes(const struct page_fill *page, struct bytes list)
{
    struct planes planes = lightmap_planes(page->map);
    const struct light_copy *fixes = (const struct light_copy *)list.data;
    for (size_t i = 0; i < list.size / sizeof *fixes; i++) {
        if (is_brighter_than(page->map, fixes[i].to, brightness(page->map->irradiance[fixes[i].from])))
            planes_copy(&planes, fixes[i].to, fixes[i].from);
        page->owners[fixes[i].to] = UNOWNED;
    }
}

uint32_t *fill_page(const struct gbuffer *gbuffer, struct lightmap *map, struct messages *helpers,
                    struct slivers *slivers)
{
    size_t bands = (gbuffer->height + BAND_ROWS - 1) / BAND_ROWS;
    struct page_fill page = {gbuffer, map, allocate((size_t)gbuffer->width * gbuffer->height, sizeof(uint32_t)),
                             allocate(bands, sizeof(struct task_data))};
    tasks_run(TASKS_FILL,
              &(struct task_inputs){gbuffer->occluders, gbuffer->layout, &gbuffer->page, sizeof gbuffer->page}, helpers,
              &page, NULL);
    parallel_for(bands, 1, copy_fills, &page);
    for (struct task_data *result = page.results; result < page.results + bands; result++) {
        copy_fixes(&page, result->parts[RESULT_FIXES]);
        for (size_t i = 0; i < result->parts[RESULT_SLIVERS].size / sizeof(struct sliver); i++)
            APPEND(slivers->items, slivers->count, ((const struct sliver *)result->parts[RESULT_SLIVERS].data)[i]);
        task_data_free(result);
    }
    free(page.results);
    return page.owners;
}
