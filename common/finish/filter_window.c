#include "common/finish/filter_window.h"

#include <string.h>

#include "common/memory.h"
#include "common/parallel.h"

enum { LARGEST_UNSHARED_AREA = 1 << 17 };

struct window_copy {
    struct filter_window *window;
    const struct filter_features *features;
    const struct chart_box *chart;
    const struct signal *signal;
};

static size_t rows_at_once(const struct filter_window *window)
{
    return (window->spare_values ? FILTER_GRAIN : window->area) / window->width + 1;
}

static inline int32_t packed_normal(vec3 normal)
{
    vec3 bytes = plus_scaled(splat(NORMAL_SCALE + 0.5f), min3(max3(normal, splat(-1)), splat(1)), NORMAL_SCALE);
    return (int32_t)bytes.x | (int32_t)bytes.y << 8 | (int32_t)bytes.z << 16;
}

static void load_rows(void *context, size_t first, size_t end)
{
    const struct window_copy *copy = context;
    const struct filter_window window = *copy->window;
    const struct filter_features features = *copy->features;
    const struct signal signal = *copy->signal;
    const struct chart_box chart = *copy->chart;
    for (size_t y = first; y < end; y++) {
        size_t from = (chart.box.top + y) * features.width + chart.box.left, to = y * window.width;
        for (int x = 0; x < window.width; x++, from++, to++) {
            if (!chart_box_holds(&chart, features.charts[from]))
                continue;
            const uint8_t *runs = features.run_lengths[from];
            window.run_lengths[to] = runs[0] | runs[1] << 8 | runs[2] << 16 | runs[3] << 24;
            window.shapes[to] = packed_normal(features.normals[from]);
            for (int term = 0; term < signal.term_count; term++) {
                vec4 value = signal.terms[from * signal.term_count + term];
                float *values = window.values + 4 * window.spacing * term + to;
                values[0] = value.x, values[window.spacing] = value.y;
                values[2 * window.spacing] = value.z, values[3 * window.spacing] = value.w;
            }
            window_variances(&window)[to] = signal.variances[from];
        }
    }
}

static void store_rows(void *context, size_t first, size_t end)
{
    const struct window_copy *copy = context;
    const struct filter_window window = *copy->window;
    const struct signal signal = *copy->signal;
    const struct chart_box chart = *copy->chart;
    for (size_t y = first; y < end; y++) {
        size_t to = (chart.box.top + y) * copy->features->width + chart.box.left, from = y * window.width;
        for (int x = 0; x < window.width; x++, from++, to++) {
            if (!chart_box_holds(&chart, copy->features->charts[to]))
                continue;
            for (int term = 0; term < signal.term_count; term++) {
                const float *values = window.values + 4 * window.spacing * term + from;
                signal.terms[to * signal.term_count + term] =
                    (vec4){values[0], values[window.spacing], values[2 * window.spacing], values[3 * window.spacing]};
            }
            signal.variances[to] = window_variances(&window)[from];
        }
    }
}

/* The spacing is an odd number of cache lines, so that the planes do not compete for the same sets of a cache. */
static struct filter_window window_shape(struct texel_box box, int term_count)
{
    enum { LINE = 16 };
    int width = box.right - box.left, height = box.bottom - box.top, longest = 1 + (width > height ? width : height);
    size_t area = ((size_t)width * height + MOST_TEXEL_LANES - 1) / MOST_TEXEL_LANES * MOST_TEXEL_LANES;
    size_t margin = (size_t)(longest < LONGEST_FILTER_STEP ? longest : LONGEST_FILTER_STEP) * (width + 1);
    return (struct filter_window){width, area, ((area + margin + LINE - 1) / LINE | 1) * LINE,
                                  .value_count = 4 * term_count};
}

/* Where a window's values begin and its memory ends, in words from the start of that. */
struct window_extent {
    size_t values, end;
};

enum { OTHER_PLANES = 5 };

/* The steps double, so all the passes together move the values by at most three margins. */
static struct window_extent extent_of(const struct filter_window *window)
{
    size_t margin = window->spacing - window->area, values = 4 * margin + OTHER_PLANES * window->spacing;
    size_t copies = window->area > LARGEST_UNSHARED_AREA ? 2 : 1;
    return (struct window_extent){values, values + copies * (window->value_count + 1) * window->spacing};
}

size_t filter_window_size(struct texel_box box, int term_count)
{
    struct filter_window window = window_shape(box, term_count);
    return extent_of(&window).end * sizeof(float);
}

static void lay_out_planes(struct filter_window *window, float *memory)
{
    float *first = memory + (window->spacing - window->area);
    window->run_lengths = (int32_t *)first;
    window->shapes = (int32_t *)first + window->spacing;
    window->differences = first + 2 * window->spacing;
    window->pair_variances = first + 3 * window->spacing;
    window->shares = first + 4 * window->spacing;
    window->values = memory + extent_of(window).values;
    if (window->area > LARGEST_UNSHARED_AREA)
        window->spare_values = window_variances(window) + window->spacing;
}

static void clear_words(void *words, size_t first, size_t end)
{
    memset((float *)words + first, 0, (end - first) * sizeof(float));
}

void filter_window_load(struct filter_window *window, void *memory, const struct filter_features *features,
                        const struct chart_box *chart, const struct signal *signal)
{
    *window = window_shape(chart->box, signal->term_count);
    lay_out_planes(window, memory);
    size_t height = chart->box.bottom - chart->box.top, words = extent_of(window).end;
    parallel_for(words, window->spare_values ? 32 * FILTER_GRAIN : words, clear_words, memory);
    parallel_for(height, rows_at_once(window), load_rows, &(struct window_copy){window, features, chart, signal});
}

void filter_window_store(struct filter_window *window, const struct filter_features *features,
                         const struct chart_box *chart, struct signal *signal)
{
    parallel_for(chart->box.bottom - chart->box.top, rows_at_once(window), store_rows,
                 &(struct window_copy){window, features, chart, signal});
}
