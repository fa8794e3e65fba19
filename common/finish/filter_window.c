#include "common/finish/filter_window.h"

#include "common/memory.h"
#include "common/parallel.h"

struct window_copy {
    struct filter_window *window;
    const struct filter_features *features;
    const struct chart_box *chart;
    const struct signal *signal;
};

static size_t rows_at_once(const struct chart_box *chart)
{
    return FILTER_GRAIN / (chart->box.right - chart->box.left) + 1;
}

static void load_rows(void *context, size_t first, size_t end)
{
    const struct window_copy *copy = context;
    const struct filter_window window = *copy->window;
    const struct filter_features *features = copy->features;
    for (size_t y = first; y < end; y++) {
        size_t from = (copy->chart->box.top + y) * features->width + copy->chart->box.left, to = y * window.width;
        for (int x = 0; x < window.width; x++, from++, to++) {
            if (!chart_box_holds(copy->chart, features->charts[from]))
                continue;
            for (int step = 0; step < STEP_KINDS; step++)
                window.run_lengths[step * window.spacing + to] = features->run_lengths[from][step];
            for (int axis = 0; axis < 3; axis++)
                window.normals[axis * window.spacing + to] = component(features->normals[from], axis);
            const float *values = (const float *)copy->signal->terms + from * window.value_count;
            for (int i = 0; i < window.value_count; i++)
                window.values[i * window.spacing + to] = values[i];
            window.variances[to] = copy->signal->variances[from];
        }
    }
}

static void store_rows(void *context, size_t first, size_t end)
{
    const struct window_copy *copy = context;
    const struct filter_window window = *copy->window;
    for (size_t y = first; y < end; y++) {
        size_t to = (copy->chart->box.top + y) * copy->features->width + copy->chart->box.left, from = y * window.width;
        for (int x = 0; x < window.width; x++, from++, to++) {
            if (!chart_box_holds(copy->chart, copy->features->charts[to]))
                continue;
            float *values = (float *)copy->signal->terms + to * window.value_count;
            for (int i = 0; i < window.value_count; i++)
                values[i] = window.values[i * window.spacing + from];
            copy->signal->variances[to] = window.variances[from];
        }
    }
}

/* Light changes fastest across a border, where another surface meets this one, and least along it. */
static void find_borders(void *context, size_t first, size_t end)
{
    const struct filter_window window = *(const struct filter_window *)context;
    for (size_t at = first; at < end; at += TEXEL_LANES) {
        texel_mask on = {0}, beside = {0};
        for (int step = 0; step < STEP_KINDS; step++) {
            const float *runs = window.run_lengths + step * window.spacing + at;
            size_t stride = stride_in(window.width, step);
            on |= (lanes_at(runs) < 1) | (lanes_at(runs - stride) < 1);
            beside |= (lanes_at(runs) < 2) | (lanes_at(runs - 2 * stride) < 2);
        }
        texel_lanes one = (texel_lanes){0} + 1;
        set_lanes(window.borders + at, lanes_or_zero(on, one) + lanes_or_zero(beside, 0.3f * one));
    }
}

/* Returns how many planes a window has, and unless `first` is NULL lays them out from there. */
static size_t lay_out_planes(struct filter_window *window, float *first)
{
    float **groups[] = {&window->run_lengths, &window->normals,        &window->values,      &window->variances,
                        &window->next_values, &window->next_variances, &window->differences, &window->pair_variances,
                        &window->shares,      &window->borders};
    const int counts[] = {STEP_KINDS, 3, window->value_count, 1, window->value_count, 1, 1, 1, 1, 1};
    size_t planes = 0;
    for (size_t i = 0; i < COUNT_OF(groups); planes += counts[i++])
        *groups[i] = first ? first + planes * window->spacing : NULL;
    return planes;
}

static struct filter_window window_shape(struct texel_box box)
{
    int width = box.right - box.left, height = box.bottom - box.top, longest = 1 + (width > height ? width : height);
    size_t area = ((size_t)width * height + TEXEL_LANES - 1) / TEXEL_LANES * TEXEL_LANES;
    size_t margin = (size_t)(longest < LONGEST_FILTER_STEP ? longest : LONGEST_FILTER_STEP) * (width + 1);
    return (struct filter_window){width, area, .spacing = area + margin};
}

size_t filter_window_spacing(struct texel_box box)
{
    return window_shape(box).spacing;
}

/* One more spacing holds the margin before the first plane. */
size_t filter_window_size(size_t spacing, int term_count)
{
    return (lay_out_planes(&(struct filter_window){.value_count = 4 * term_count}, NULL) + 1) * spacing * sizeof(float);
}

static void clear_floats(void *floats, size_t first, size_t end)
{
    memset((float *)floats + first, 0, (end - first) * sizeof(float));
}

void filter_window_load(struct filter_window *window, void *memory, const struct filter_features *features,
                        const struct chart_box *chart, const struct signal *signal)
{
    *window = window_shape(chart->box);
    window->value_count = 4 * signal->term_count;
    size_t height = chart->box.bottom - chart->box.top, margin = window->spacing - window->area;
    size_t planes = lay_out_planes(window, (float *)memory + margin);
    parallel_for(margin + planes * window->spacing, 32 * FILTER_GRAIN, clear_floats, memory);
    parallel_for(height, rows_at_once(chart), load_rows, &(struct window_copy){window, features, chart, signal});
    parallel_for(window->area, FILTER_GRAIN, find_borders, window);
}

void filter_window_store(struct filter_window *window, const struct filter_features *features,
                         const struct chart_box *chart, struct signal *signal)
{
    parallel_for(chart->box.bottom - chart->box.top, rows_at_once(chart), store_rows,
                 &(struct window_copy){window, features, chart, signal});
}
