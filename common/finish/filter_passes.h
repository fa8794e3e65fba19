/* Pairs of texels exchange light at doubling distances, as in the a-trous wavelet filter (Dammertz et al. 2010), but
 * along one direction at a time and never through a wall. What one texel gives, the other gets, so the mean is
 * preserved. A pair exchanges light as far as the differences in the patch round it can be explained by variance
 * (Rousselle et al. 2012), so the unit of light does not matter. */
#pragma once

#include "common/finish/filter_window.h"
#include "common/finish/texel_lanes.h"
#include "common/parallel.h"

#define LARGEST_SHARE 0.28f      /* the most of its light that a texel exchanges with one partner */
#define MAX_DAMPING 12.0f        /* an exchange that would be this many times smaller is skipped */
#define NORMAL_STRICTNESS 0.4f   /* normals that are 60 degrees apart exchange half as much */
#define CORRELATION 0.55f        /* between texels that earlier passes have mixed with the same others */
#define BORDER_STRICTNESS 0.07f  /* the damping for each step, and each unit by which borders differ */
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

enum { ON_BORDER = 13, BESIDE_BORDER = 3 };

/* Returns whether so many steps of one kind stay on the surface. */
INLINE texel_mask runs_for(const int32_t *run_lengths, enum grid_step step, int steps)
{
    return (words_at(run_lengths) & 0x7f << 8 * step) > (steps << 8 * step) - 1;
}

/* Light changes fastest across a border, where another surface meets this one, and least along it. */
static void find_borders(void *context, size_t first, size_t end)
{
    const struct filter_window window = *(const struct filter_window *)context;
    for (size_t at = first; at < end; at += TEXEL_LANES) {
        const int32_t *runs = window.run_lengths + at;
        texel_mask on = {0}, beside = {0};
        for (int step = 0; step < STEP_KINDS; step++) {
            size_t stride = stride_in(window.width, step);
            on |= ~(runs_for(runs, step, 1) & runs_for(runs - stride, step, 1));
            beside |= ~(runs_for(runs, step, 2) & runs_for(runs - 2 * stride, step, 2));
        }
        texel_mask shapes =
            words_at(window.shapes + at) | ((on & ON_BORDER) | (~on & beside & BESIDE_BORDER)) << BORDER_SHIFT;
        memcpy(window.shapes + at, &shapes, sizeof shapes);
    }
}

struct window_pass {
    struct filter_window window;
    struct filter_pass pass;
    size_t apart;       /* from a texel to its partner */
    float *next_values; /* the planes that the pass writes */
    bool is_early;      /* until passes have gone along both rows and columns */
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
    texel_lanes own = lanes_at(window_variances(window) + at), its = lanes_at(window_variances(window) + other);
    texel_mask is_noisier = a > b;
    texel_lanes least = choose_lanes(is_noisier, b, a), most = choose_lanes(is_noisier, a, b);
    texel_lanes raised = choose_lanes(is_noisier, own, its) + choose_lanes(is_noisier, its, own) / least * most;
    return choose_lanes(least > 0, raised, own + its);
}

static void compare_pairs(void *context, size_t first, size_t end)
{
    const struct window_pass state = *(const struct window_pass *)context;
    const struct filter_window *window = &state.window;
    for (size_t at = first; at < end; at += TEXEL_LANES) {
        texel_mask paired = runs_for(window->run_lengths + at, state.pass.step, state.pass.steps);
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
INLINE texel_lanes excess_in_patch(const struct filter_window *window, int spacing, size_t at)
{
    const float *differences = window->differences + at, *variances = window->pair_variances + at;
    texel_lanes own_difference = lanes_at(differences), own_variance = lanes_at(variances);
    texel_lanes difference = own_difference, variance = own_variance;
#pragma GCC unroll 4
    for (int step = 0; step < STEP_KINDS; step++) {
        const int32_t *runs = window->run_lengths + at;
        size_t stride = spacing * stride_in(window->width, step);
        texel_mask before = runs_for(runs - stride, step, spacing), after = runs_for(runs, step, spacing);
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
    const int32_t *runs = window->run_lengths + at;
    ptrdiff_t apart = (ptrdiff_t)state->apart;
    texel_lanes a = magnitude_at(window, at), b = magnitude_at(window, at + apart), dark = choose_lanes(a < b, a, b);
    texel_lanes bright =
        choose_lanes(a < b, supported_light(window, b, at + 2 * apart, runs_for(runs, state->pass.step, 2)),
                     supported_light(window, a, at - apart, runs_for(runs - apart, state->pass.step, 1)));
    texel_lanes contrast = (bright - dark) / (dark + DARKEST_RATIO * bright) - FREE_CONTRAST;
    return lanes_or_zero(contrast > 0, contrast);
}

static inline texel_lanes difference_of_bytes(texel_mask a, texel_mask b, int shift)
{
    return __builtin_convertvector((a >> shift & 0xff) - (b >> shift & 0xff), texel_lanes);
}

/* Returns the damping for a pair's normals and borders. Most pairs are alike in both. */
static inline texel_lanes damping_by_shape(const struct window_pass *state, size_t at)
{
    texel_mask a = words_at(state->window.shapes + at), b = words_at(state->window.shapes + at + state->apart);
    if (!any_lane(a != b))
        return (texel_lanes){0} + 1;
    texel_lanes x = difference_of_bytes(a, b, 0), y = difference_of_bytes(a, b, 8), z = difference_of_bytes(a, b, 16);
    texel_lanes bend = 1 + NORMAL_STRICTNESS / (NORMAL_SCALE * NORMAL_SCALE) * (x * x + y * y + z * z);
    texel_lanes crossing = absolute_lanes(difference_of_bytes(a, b, BORDER_SHIFT));
    return bend * bend * (1 + BORDER_STRICTNESS * (float)state->pass.steps * crossing);
}

static void weigh_pairs(void *context, size_t first, size_t end)
{
    const struct window_pass state = *(const struct window_pass *)context;
    const struct filter_window *window = &state.window;
    for (size_t at = first; at < end; at += TEXEL_LANES) {
        texel_mask noisy = lanes_at(window->pair_variances + at) > 0;
        texel_lanes share = {0};
        if (any_lane(noisy)) {
            texel_lanes excess = excess_in_patch(window, (state.pass.steps + 1) / 2, at) * (1 / state.pass.tolerance);
            if (state.is_early)
                excess *= 1 + CONTRAST_STRICTNESS * pair_contrast(&state, at);
            texel_lanes damping = (1 + excess * excess) * damping_by_shape(&state, at);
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
            set_lanes(state.next_values + i * window->spacing + at, lanes_at(values) * kept + taken);
        }
        const float *variances = window_variances(window) + at;
        texel_lanes own = lanes_at(variances), before = lanes_or_zero(back > 0, lanes_at(variances - apart)),
                    after = lanes_or_zero(ahead > 0, lanes_at(variances + apart));
        set_lanes(state.next_values + window->value_count * window->spacing + at,
                  kept * kept * own + back * back * before + ahead * ahead * after
                      + correlation * kept * (back * before + ahead * after + (1 - kept) * own));
    }
}

/* Takes a block of texels through all three loops while it is in the cache. The comparisons keep far enough ahead for
 * the patches. */
static void stream_pass(struct window_pass *state)
{
    enum { BLOCK = 512 };
    size_t area = state->window.area, lead = (size_t)(state->pass.steps + 1) / 2 * (state->window.width + 1);
    lead += -lead % TEXEL_LANES;
    for (size_t first = 0, compared = 0; first < area; first += BLOCK) {
        size_t end = first + BLOCK < area ? first + BLOCK : area, needed = end + lead < area ? end + lead : area;
        compare_pairs(state, compared, needed);
        compared = needed;
        weigh_pairs(state, first, end);
        exchange_light(state, first, end);
    }
}

static void run_pass(struct filter_window *window, size_t index)
{
    size_t apart = passes[index].steps * stride_in(window->width, passes[index].step);
    float *next_values = window->spare_values ? window->spare_values : window->values - apart;
    struct window_pass state = {*window, passes[index], apart, next_values, index < 2};
    if (window->spare_values) {
        parallel_for(window->area, FILTER_GRAIN, compare_pairs, &state);
        parallel_for(window->area, FILTER_GRAIN, weigh_pairs, &state);
        parallel_for(window->area, FILTER_GRAIN, exchange_light, &state);
        window->spare_values = window->values;
    } else {
        stream_pass(&state);
    }
    window->values = next_values;
}

/* A pass whose step would leave the chart's box changes nothing. */
static bool pass_fits(struct filter_pass pass, struct texel_box box)
{
    return (pass.step == STEP_DOWN || pass.steps < box.right - box.left)
           && (pass.step == STEP_RIGHT || pass.steps < box.bottom - box.top);
}

static void run_passes(struct filter_window *window, struct texel_box box)
{
    parallel_for(window->area, window->spare_values ? FILTER_GRAIN : window->area, find_borders, window);
    for (size_t pass = 0; pass < COUNT_OF(passes); pass++)
        if (pass_fits(passes[pass], box))
            run_pass(window, pass);
}
