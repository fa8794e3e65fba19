#include "common/finish/atrous_filter.h"

#include <assert.h>

#include "common/finish/filter_window.h"
#include "common/parallel.h"
#include "common/scratch.h"

struct signal signal_create(const struct filter_features *features, int term_count)
{
    assert(term_count > 0);
    size_t area = (size_t)features->width * features->height;
    return (struct signal){term_count, scratch_allocate(area * term_count, sizeof(vec4)),
                           scratch_allocate(area, sizeof(float)), window_pool_create(features, term_count)};
}

void signal_free(struct signal *signal)
{
    scratch_free(signal->terms);
    scratch_free(signal->variances);
    window_pool_destroy(signal->pool);
    *signal = (struct signal){0};
}

struct filtering {
    const struct filter_features *features;
    struct signal *signal;
};

static inline float squared_difference(const struct signal *signal, size_t at, size_t other)
{
    vec4 a = signal->terms[at * signal->term_count], b = signal->terms[other * signal->term_count];
    return square((fabsf(a.x - b.x) + fabsf(a.y - b.y) + fabsf(a.z - b.z)) * (1.0f / 3));
}

/* Estimates a texel's variance from its neighbours. It uses the smoother of its row and its column, which is less
 * likely to cross an edge. */
static float estimate_variance(const struct filter_features *features, const struct signal *signal, size_t at)
{
    float least = INFINITY;
    for (int step = STEP_RIGHT; step <= STEP_DOWN; step++) {
        size_t stride = step_stride(features, step);
        bool before = at >= stride && features->run_lengths[at - stride][step], after = features->run_lengths[at][step];
        float sum = (before ? squared_difference(signal, at, at - stride) : 0)
                    + (after ? squared_difference(signal, at, at + stride) : 0);
        least = before || after ? lesser(sum / (float)(before + after), least) : least;
    }
    return least < INFINITY ? least : 0;
}

static void estimate_variances(void *context, size_t first, size_t end)
{
    const struct filtering *filtering = context;
    for (size_t at = first; at < end; at++)
        if (filtering->signal->variances[at] < 0)
            filtering->signal->variances[at] = estimate_variance(filtering->features, filtering->signal, at);
}

/* Many charts have no direct light, or the same in every sample. */
static bool has_noise(const struct filter_features *features, const struct chart_box *chart,
                      const struct signal *signal)
{
    for (int y = chart->box.top; y < chart->box.bottom; y++)
        for (size_t at = (size_t)y * features->width + chart->box.left, end = at + chart->box.right - chart->box.left;
             at < end; at++)
            if (signal->variances[at] > 0 && chart_box_holds(chart, features->charts[at]))
                return true;
    return false;
}

static void filter_window_run(struct filter_window *window, struct texel_box box)
{
#ifdef __x86_64__
    if (__builtin_cpu_supports("avx2")) {
        filter_window_run_wide(window, box);
        return;
    }
#endif
    filter_window_run_plain(window, box);
}

static void filter_batch(void *context, size_t batch, void *memory)
{
    const struct filtering *filtering = context;
    const struct filter_features *features = filtering->features;
    for (size_t i = features->batch_starts[batch]; i < features->batch_starts[batch + 1]; i++) {
        const struct chart_box *chart = &features->chart_boxes[i];
        if (!has_noise(features, chart, filtering->signal))
            continue;
        struct filter_window window;
        filter_window_load(&window, memory, features, chart, filtering->signal);
        filter_window_run(&window, chart->box);
        filter_window_store(&window, features, chart, filtering->signal);
    }
}

void atrous_filter(const struct filter_features *features, struct signal *signal)
{
    struct filtering filtering = {features, signal};
    parallel_for((size_t)features->width * features->height, 4 * FILTER_GRAIN, estimate_variances, &filtering);
    window_pool_run(signal->pool, filter_batch, &filtering);
}
