/* Pairs of texels exchange light at doubling distances, as in the a-trous wavelet filter (Dammertz et al. 2010), but
 * along one direction at a time and never through a wall. What one texel gives, the other gets, so the mean is
 * preserved. A pair exchanges light as far as the differences in the patch round it can be explained by variance
 * (Rousselle et al. 2012), so the unit of light does not matter. */
#include "common/finish/atrous_filter.h"

#include <assert.h>

#include "common/parallel.h"

#define TOLERANCE 3.0f         /* a squared difference of this many variances halves the exchange */
#define LARGEST_SHARE 0.3f     /* the most of its light that a texel exchanges with one partner */
#define MAX_DAMPING 30.0f      /* an exchange that would be this many times smaller is skipped */
#define NORMAL_STRICTNESS 2.0f /* normals that are 41 degrees apart exchange a quarter as much */
#define CORRELATION 0.35f      /* between texels that earlier passes have mixed with the same others */

struct filter_pass {
    enum grid_step step;
    int steps;
};

static const struct filter_pass passes[] = {
    {STEP_RIGHT, 1}, {STEP_DOWN, 1}, {STEP_DOWN_RIGHT, 1}, {STEP_DOWN_LEFT, 1}, {STEP_RIGHT, 2},  {STEP_DOWN, 2},
    {STEP_RIGHT, 4}, {STEP_DOWN, 4}, {STEP_RIGHT, 8},      {STEP_DOWN, 8},      {STEP_RIGHT, 16}, {STEP_DOWN, 16},
};

struct signal signal_create(const struct filter_features *features, int term_count)
{
    assert(term_count > 0);
    size_t area = (size_t)features->width * features->height;
    return (struct signal){term_count, allocate(area * term_count, sizeof(vec4)), allocate(area, sizeof(float)),
                           allocate(area * term_count, sizeof(vec4)), allocate(area, sizeof(float))};
}

void signal_free(struct signal *signal)
{
    free(signal->terms);
    free(signal->variances);
    free(signal->next_terms);
    free(signal->next_variances);
    *signal = (struct signal){0};
}

/* The comparison of a texel with its partner in the current pass. */
struct texel_pair {
    float difference; /* the squared difference of their light */
    float variance;   /* of that difference */
};

struct filter_state {
    const struct filter_features *features;
    struct signal in;
    struct texel_pair *pairs;
    float *shares; /* the share of its light that each texel exchanges with its partner */
    struct filter_pass pass;
    bool mixed; /* whether passes have gone along both rows and columns */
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
    const struct filter_state *state = context;
    for (size_t at = first; at < end; at++)
        if (state->in.variances[at] < 0)
            state->in.variances[at] = estimate_variance(state->features, &state->in, at);
}

/* A patch that no rare bright path has reached is too dark, yet has a low variance. So both texels are taken to have
 * come from samples as noisy as those of the noisier one. */
static inline float pair_variance(const struct signal *signal, size_t at, size_t other)
{
    float a = signal->terms[at * signal->term_count].w, b = signal->terms[other * signal->term_count].w;
    if (!(a > 0 && b > 0))
        return signal->variances[at] + signal->variances[other];
    return (signal->variances[at] / a + signal->variances[other] / b) * greater(a, b);
}

static void compare_pairs(void *context, size_t first, size_t end)
{
    const struct filter_state state = *(const struct filter_state *)context;
    const struct signal *in = &state.in;
    size_t apart = state.pass.steps * step_stride(state.features, state.pass.step);
    for (size_t at = first; at < end; at++)
        state.pairs[at] =
            state.features->run_lengths[at][state.pass.step] >= state.pass.steps
                ? (struct texel_pair){squared_difference(in, at, at + apart), pair_variance(in, at, at + apart)}
                : (struct texel_pair){0, 0};
}

/* Sums the comparisons over a 3 x 3 patch, because one texel's variance comes from too few samples to be trusted. */
static inline struct texel_pair sum_over_patch(const struct filter_state *state, const size_t *strides, int spacing,
                                               size_t at)
{
    uint8_t(*run_lengths)[STEP_KINDS] = state->features->run_lengths;
    struct texel_pair sum = state->pairs[at];
    for (int step = 0; step < STEP_KINDS; step++) {
        size_t stride = strides[step];
        struct texel_pair after = state->pairs[run_lengths[at][step] >= spacing ? at + stride : at];
        struct texel_pair before =
            state->pairs[at >= stride && run_lengths[at - stride][step] >= spacing ? at - stride : at];
        sum.difference += before.difference + after.difference;
        sum.variance += before.variance + after.variance;
    }
    return sum;
}

static void weigh_pairs(void *context, size_t first, size_t end)
{
    const struct filter_state state = *(const struct filter_state *)context;
    const struct filter_features *features = state.features;
    int spacing = (state.pass.steps + 1) / 2;
    size_t strides[STEP_KINDS], apart = state.pass.steps * step_stride(features, state.pass.step);
    for (int step = 0; step < STEP_KINDS; step++)
        strides[step] = spacing * step_stride(features, step);
    for (size_t at = first; at < end; at++) {
        state.shares[at] = 0;
        if (!(state.pairs[at].variance > 0))
            continue;
        struct texel_pair patch = sum_over_patch(&state, strides, spacing, at);
        vec3 turn = minus(features->normals[at], features->normals[at + apart]);
        float excess = square(patch.difference / (TOLERANCE * patch.variance));
        float damping = (1 + excess) * square(1 + NORMAL_STRICTNESS * dot3(turn, turn));
        state.shares[at] = damping < MAX_DAMPING ? LARGEST_SHARE / damping : 0;
    }
}

static void exchange_light(void *context, size_t first, size_t end)
{
    const struct filter_state state = *(const struct filter_state *)context;
    size_t apart = state.pass.steps * step_stride(state.features, state.pass.step);
    size_t count = state.in.term_count;
    const float *variances = state.in.variances, correlation = state.mixed ? CORRELATION : 0;
    const vec4 *terms = state.in.terms;
    for (size_t at = first; at < end; at++) {
        float back = at >= apart ? state.shares[at - apart] : 0, ahead = state.shares[at];
        float kept = 1 - back - ahead;
        size_t before = back > 0 ? at - apart : at, after = ahead > 0 ? at + apart : at;
        for (size_t i = 0; i < count; i++)
            state.in.next_terms[at * count + i] =
                plus4(scaled4(terms[at * count + i], kept),
                      plus4(scaled4(terms[before * count + i], back), scaled4(terms[after * count + i], ahead)));
        float taken = back * variances[before] + ahead * variances[after];
        state.in.next_variances[at] = square(kept) * variances[at] + square(back) * variances[before]
                                      + square(ahead) * variances[after]
                                      + correlation * kept * (taken + (1 - kept) * variances[at]);
    }
}

void atrous_filter(const struct filter_features *features, struct signal *signal)
{
    enum { GRAIN = 1 << 14 };
    size_t area = (size_t)features->width * features->height;
    struct filter_state state = {.features = features,
                                 .in = *signal,
                                 .pairs = allocate(area, sizeof(struct texel_pair)),
                                 .shares = allocate(area, sizeof(float))};
    parallel_for(area, GRAIN, estimate_variances, &state);
    for (size_t i = 0; i < COUNT_OF(passes); i++) {
        state.pass = passes[i];
        state.mixed = i >= 2;
        parallel_for(area, GRAIN, compare_pairs, &state);
        parallel_for(area, GRAIN, weigh_pairs, &state);
        parallel_for(area, GRAIN, exchange_light, &state);
        struct signal in = state.in;
        state.in = (struct signal){in.term_count, in.next_terms, in.next_variances, in.terms, in.variances};
    }
    *signal = state.in;
    free(state.pairs);
    free(state.shares);
}
