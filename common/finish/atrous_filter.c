/* Pairs of texels exchange light at doubling distances, as in the a-trous wavelet filter (Dammertz et al. 2010), but
 * along one direction at a time and never through a wall. What one texel gives, the other gets, so the mean is
 * preserved. A pair exchanges light as far as the differences in the patch round it can be explained by variance
 * (Rousselle et al. 2012), so the unit of light does not matter. */
#include "common/finish/atrous_filter.h"

#include <assert.h>

#include "common/finish/filter_window.h"
#include "common/parallel.h"
#include "common/scratch.h"

#define LARGEST_SHARE 0.28f      /* the most of its light that a texel exchanges with one partner */
#define MAX_DAMPING 12.0f        /* an exchange that would be this many times smaller is skipped */
#define NORMAL_STRICTNESS 0.4f   /* normals that are 60 degrees apart exchange half as much */
#define CORRELATION 0.55f        /* between texels that earlier passes have mixed with the same others */
#define BORDER_STRICTNESS 0.7f   /* for each step, the damping of an exchange between a border and the interior */
#define CONTRAST_STRICTNESS 0.3f /* the weight of a pair's contrast in the early passes */
#define FREE_CONTRAST 5.0f       /* noise alone can make one raw texel several times as bright as the next */
#define MOST_OVER_NEXT 3.0f      /* how much brighter than the next one a texel of a bright surface is taken to be */
#define DARKEST_RATIO 0.02f      /* added to the ratio of a pair's light, so that black has a finite contrast */

struct filter_pass {
    enum grid_step step;
    int steps;
    float tolerance; /* a squared difference of this many variances halves the exchange */
};

/* The tolerances are those that leave the least error against converged bakes of real scenes. A long step blurs more,
 * and a diagonal one adds little to the two before it. */
static const struct filter_pass passes[] = {
    {STEP_RIGHT, 1, 3.4f}, {STEP_DOWN, 1, 3.4f}, {STEP_DOWN_RIGHT, 1, 0.5f}, {STEP_DOWN_LEFT, 1, 0.5f},
    {STEP_RIGHT, 2, 1.7f}, {STEP_DOWN, 2, 1.7f}, {STEP_RIGHT, 4, 1.4f},      {STEP_DOWN, 4, 1.4f},
    {STEP_RIGHT, 8, 1.2f}, {STEP_DOWN, 8, 1.2f}, {STEP_RIGHT, 16, 1},        {STEP_DOWN, 16, 1},
};

struct signal signal_create(const struct filter_features *features, int term_count)
{
    assert(term_count > 0);
    size_t area = (size_t)features->width * features->height;
    return (struct signal){term_count, scratch_allocate(area * term_count, sizeof(vec4)),
                           scratch_allocate(area, sizeof(float)),
                           window_pool_create(features, term_count, area * (sizeof(vec4) + sizeof(float)))};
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

struct window_pass {
    struct filter_window window;
    struct filter_pass pass;
    size_t apart;  /* from a texel to its partner */
    bool is_early; /* until passes have gone along both rows and columns */
};

static inline texel_lanes distance_along(const float *plane, size_t apart)
{
    return absolute_lanes(lanes_at(plane) - lanes_at(plane + apart));
}

/* A patch that no rare bright path has reached is too dark, yet has a low variance. So both texels are taken to have
 * come from samples as noisy as those of the noisier one. */
static inline texel_lanes pair_variance(const struct filter_window *window, size_t at, size_t other)
{
    const float *raw = window->values + 3 * window->spacing;
    texel_lanes a = lanes_at(raw + at), b = lanes_at(raw + other);
    texel_lanes own = lanes_at(window->variances + at), its = lanes_at(window->variances + other);
    return choose_lanes((a > 0) & (b > 0), (own / a + its / b) * choose_lanes(a > b, a, b), own + its);
}

static void compare_pairs(void *context, size_t first, size_t end)
{
    const struct window_pass state = *(const struct window_pass *)context;
    const struct filter_window *window = &state.window;
    const float *runs = window->run_lengths + state.pass.step * window->spacing;
    for (size_t at = first; at < end; at += TEXEL_LANES) {
        texel_mask paired = lanes_at(runs + at) >= (float)state.pass.steps;
        const float *red = window->values + at, *green = red + window->spacing, *blue = green + window->spacing;
        texel_lanes distance =
            (distance_along(red, state.apart) + distance_along(green, state.apart) + distance_along(blue, state.apart))
            * (1.0f / 3);
        set_lanes(window->differences + at, lanes_or_zero(paired, distance * distance));
        set_lanes(window->pair_variances + at, lanes_or_zero(paired, pair_variance(window, at, at + state.apart)));
    }
}

/* Returns the squared differences over the variances in a 3 x 3 patch, because one texel's variance comes from too few
 * samples to be trusted. The texel stands in for a neighbour that it is not connected to. */
static inline texel_lanes excess_in_patch(const struct filter_window *window, int spacing, size_t at)
{
    const float *differences = window->differences + at, *variances = window->pair_variances + at;
    texel_lanes own_difference = lanes_at(differences), own_variance = lanes_at(variances);
    texel_lanes difference = own_difference, variance = own_variance;
    for (int step = 0; step < STEP_KINDS; step++) {
        const float *runs = window->run_lengths + step * window->spacing + at;
        size_t stride = spacing * stride_in(window->width, step);
        texel_mask before = lanes_at(runs - stride) >= (float)spacing, after = lanes_at(runs) >= (float)spacing;
        difference += choose_lanes(before, lanes_at(differences - stride), own_difference)
                      + choose_lanes(after, lanes_at(differences + stride), own_difference);
        variance += choose_lanes(before, lanes_at(variances - stride), own_variance)
                    + choose_lanes(after, lanes_at(variances + stride), own_variance);
    }
    return difference / variance;
}

static inline texel_lanes magnitude_at(const struct filter_window *window, ptrdiff_t at)
{
    const float *red = window->values + at, *green = red + window->spacing, *blue = green + window->spacing;
    return absolute_lanes(lanes_at(red)) + absolute_lanes(lanes_at(green)) + absolute_lanes(lanes_at(blue));
}

/* Returns a texel's light, but at most a multiple of that of the next texel beyond it, if they are connected. */
static inline texel_lanes supported_light(const struct filter_window *window, texel_lanes light, ptrdiff_t beyond,
                                          texel_mask is_connected)
{
    texel_lanes most = MOST_OVER_NEXT * magnitude_at(window, beyond);
    return choose_lanes(is_connected & (most < light), most, light);
}

/* Returns a pair's difference relative to the darker texel, less FREE_CONTRAST. At the mouth of a crevice, the noise of
 * a raw bright texel can explain the whole difference, yet a small share of its light would double that of the dark
 * one. A bright texel between dark ones is a rare path instead. It must spread in these passes, or the longer steps
 * would make a grid of its copies. */
static inline texel_lanes pair_contrast(const struct window_pass *state, ptrdiff_t at)
{
    const struct filter_window *window = &state->window;
    const float *runs = window->run_lengths + state->pass.step * window->spacing + at;
    ptrdiff_t apart = (ptrdiff_t)state->apart;
    texel_lanes a = magnitude_at(window, at), b = magnitude_at(window, at + apart), dark = choose_lanes(a < b, a, b);
    texel_lanes bright = choose_lanes(a < b, supported_light(window, b, at + 2 * apart, lanes_at(runs) >= 2),
                                      supported_light(window, a, at - apart, lanes_at(runs - apart) >= 1));
    texel_lanes contrast = (bright - dark) / (dark + DARKEST_RATIO * bright) - FREE_CONTRAST;
    return lanes_or_zero(contrast > 0, contrast);
}

static inline texel_lanes squared_turn(const struct filter_window *window, size_t at, size_t apart)
{
    const float *normals = window->normals + at;
    texel_lanes x = distance_along(normals, apart), y = distance_along(normals + window->spacing, apart),
                z = distance_along(normals + 2 * window->spacing, apart);
    return x * x + y * y + z * z;
}

static void weigh_pairs(void *context, size_t first, size_t end)
{
    const struct window_pass state = *(const struct window_pass *)context;
    const struct filter_window *window = &state.window;
    for (size_t at = first; at < end; at += TEXEL_LANES) {
        texel_mask noisy = lanes_at(window->pair_variances + at) > 0;
        texel_lanes share = {0};
        if (any_lane(noisy)) {
            texel_lanes excess = excess_in_patch(window, (state.pass.steps + 1) / 2, at) / state.pass.tolerance;
            if (state.is_early)
                excess *= 1 + CONTRAST_STRICTNESS * pair_contrast(&state, at);
            texel_lanes bend = 1 + NORMAL_STRICTNESS * squared_turn(window, at, state.apart);
            texel_lanes crossing =
                1 + BORDER_STRICTNESS * (float)state.pass.steps * distance_along(window->borders + at, state.apart);
            texel_lanes damping = (1 + excess * excess) * (bend * bend) * crossing;
            share = lanes_or_zero(noisy & (damping < MAX_DAMPING), LARGEST_SHARE / damping);
        }
        set_lanes(window->shares + at, share);
    }
}

/* The products are masked, since a share of 0 must take nothing even from an infinite value. */
static void exchange_light(void *context, size_t first, size_t end)
{
    const struct window_pass state = *(const struct window_pass *)context;
    const struct filter_window *window = &state.window;
    size_t apart = state.apart;
    float correlation = state.is_early ? 0 : CORRELATION;
    for (size_t at = first; at < end; at += TEXEL_LANES) {
        texel_lanes back = lanes_at(window->shares + at - apart), ahead = lanes_at(window->shares + at);
        texel_lanes kept = 1 - back - ahead;
        for (int i = 0; i < window->value_count; i++) {
            const float *values = window->values + i * window->spacing + at;
            texel_lanes taken = lanes_or_zero(back > 0, lanes_at(values - apart) * back)
                                + lanes_or_zero(ahead > 0, lanes_at(values + apart) * ahead);
            set_lanes(window->next_values + i * window->spacing + at, lanes_at(values) * kept + taken);
        }
        const float *variances = window->variances + at;
        texel_lanes own = lanes_at(variances), before = lanes_or_zero(back > 0, lanes_at(variances - apart)),
                    after = lanes_or_zero(ahead > 0, lanes_at(variances + apart));
        set_lanes(window->next_variances + at,
                  kept * kept * own + back * back * before + ahead * ahead * after
                      + correlation * kept * (back * before + ahead * after + (1 - kept) * own));
    }
}

static void run_pass(struct filter_window *window, size_t index)
{
    struct window_pass state = {*window, passes[index],
                                passes[index].steps * stride_in(window->width, passes[index].step), index < 2};
    parallel_for(window->area, FILTER_GRAIN, compare_pairs, &state);
    parallel_for(window->area, FILTER_GRAIN, weigh_pairs, &state);
    parallel_for(window->area, FILTER_GRAIN, exchange_light, &state);
    window->values = state.window.next_values, window->next_values = state.window.values;
    window->variances = state.window.next_variances, window->next_variances = state.window.variances;
}

/* A pass whose step would leave the chart's box changes nothing. */
static bool pass_fits(struct filter_pass pass, struct texel_box box)
{
    return (pass.step == STEP_DOWN || pass.steps < box.right - box.left)
           && (pass.step == STEP_RIGHT || pass.steps < box.bottom - box.top);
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
        for (size_t pass = 0; pass < COUNT_OF(passes); pass++)
            if (pass_fits(passes[pass], chart->box))
                run_pass(&window, pass);
        filter_window_store(&window, features, chart, filtering->signal);
    }
}

void atrous_filter(const struct filter_features *features, struct signal *signal)
{
    struct filtering filtering = {features, signal};
    parallel_for((size_t)features->width * features->height, 4 * FILTER_GRAIN, estimate_variances, &filtering);
    window_pool_run(signal->pool, filter_batch, &filtering);
}
