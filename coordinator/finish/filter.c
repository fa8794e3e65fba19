/* Texels trade light in pairs, at doubling distances as in the a-trous wavelet filter (Dammertz et al. 2010), but one
 * heading at a time and never past a wall. What one gives the other gets, so the mean stays. A pair trades as far as
 * the differences round it can be put down to noise (Rousselle et al. 2012), which needs no unit of light. */
#include "coordinator/finish/filter.h"

#include "common/parallel.h"

#define TOLERANCE 3.0f         /* a pair whose squared difference is this many variances trades half as much */
#define LARGEST_SHARE 0.3f     /* of a texel's light, traded with one other */
#define MOST_RESISTANCE 30.0f  /* a pair that would trade this many times less trades nothing */
#define NORMAL_STRICTNESS 2.0f /* normals 41 degrees apart trade a quarter as much */
#define OVERLAP 0.35f          /* the correlation of texels that earlier passes have mixed with the same others */

struct pass {
    enum heading heading;
    int steps;
};

static const struct pass passes[] = {
    {HEADING_RIGHT, 1}, {HEADING_DOWN, 1}, {HEADING_DOWN_RIGHT, 1}, {HEADING_DOWN_LEFT, 1},
    {HEADING_RIGHT, 2}, {HEADING_DOWN, 2}, {HEADING_RIGHT, 4},      {HEADING_DOWN, 4},
    {HEADING_RIGHT, 8}, {HEADING_DOWN, 8}, {HEADING_RIGHT, 16},     {HEADING_DOWN, 16},
};

struct signal signal_create(const struct guide *guide, int term_count)
{
    size_t area = (size_t)guide->width * guide->height;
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

/* A texel and the one that a pass pairs it with. */
struct pair {
    float difference; /* squared */
    float variance;   /* of that difference */
};

struct filtering {
    const struct guide *guide;
    struct signal in;
    struct pair *pairs;
    float *shares; /* what each texel trades with its partner */
    struct pass pass;
    bool mixed; /* whether passes have gone along both rows and columns */
};

static inline float squared_difference(const struct signal *signal, size_t at, size_t other)
{
    vec4 a = signal->terms[at * signal->term_count], b = signal->terms[other * signal->term_count];
    return square((fabsf(a.x - b.x) + fabsf(a.y - b.y) + fabsf(a.z - b.z)) * (1.0f / 3));
}

/* From the smoother of its row and its column, which an edge is less likely to cross. */
static float guess_variance(const struct guide *guide, const struct signal *signal, size_t at)
{
    float least = INFINITY;
    for (int heading = HEADING_RIGHT; heading <= HEADING_DOWN; heading++) {
        size_t stride = guide_stride(guide, heading);
        bool before = at >= stride && guide->reaches[at - stride][heading], after = guide->reaches[at][heading];
        float sum = (before ? squared_difference(signal, at, at - stride) : 0)
                    + (after ? squared_difference(signal, at, at + stride) : 0);
        least = before || after ? lesser(sum / (float)(before + after), least) : least;
    }
    return least < INFINITY ? least : 0;
}

static void guess_variances(void *context, size_t first, size_t end)
{
    const struct filtering *filtering = context;
    for (size_t at = first; at < end; at++)
        if (filtering->in.variances[at] < 0)
            filtering->in.variances[at] = guess_variance(filtering->guide, &filtering->in, at);
}

/* A patch that no rare bright path has reached is dark and seems sure of it. So each of a pair is taken to have come
 * from samples as noisy as the other's, if that makes it noisier. */
static inline float pair_variance(const struct signal *signal, size_t at, size_t other)
{
    float a = signal->terms[at * signal->term_count].w, b = signal->terms[other * signal->term_count].w;
    if (!(a > 0 && b > 0))
        return signal->variances[at] + signal->variances[other];
    return (signal->variances[at] / a + signal->variances[other] / b) * greater(a, b);
}

static void compare_pairs(void *context, size_t first, size_t end)
{
    const struct filtering filtering = *(const struct filtering *)context;
    const struct signal *in = &filtering.in;
    size_t apart = filtering.pass.steps * guide_stride(filtering.guide, filtering.pass.heading);
    for (size_t at = first; at < end; at++)
        filtering.pairs[at] =
            filtering.guide->reaches[at][filtering.pass.heading] >= filtering.pass.steps
                ? (struct pair){squared_difference(in, at, at + apart), pair_variance(in, at, at + apart)}
                : (struct pair){0, 0};
}

/* One texel's variance comes from few samples; that of a patch of nine can be trusted. */
static inline struct pair patch_round(const struct filtering *filtering, const size_t *strides, int spacing, size_t at)
{
    uint8_t(*reaches)[HEADINGS] = filtering->guide->reaches;
    struct pair sum = filtering->pairs[at];
    for (int heading = 0; heading < HEADINGS; heading++) {
        size_t stride = strides[heading];
        struct pair after = filtering->pairs[reaches[at][heading] >= spacing ? at + stride : at];
        struct pair before =
            filtering->pairs[at >= stride && reaches[at - stride][heading] >= spacing ? at - stride : at];
        sum.difference += before.difference + after.difference;
        sum.variance += before.variance + after.variance;
    }
    return sum;
}

static void weigh_pairs(void *context, size_t first, size_t end)
{
    const struct filtering filtering = *(const struct filtering *)context;
    const struct guide *guide = filtering.guide;
    int spacing = (filtering.pass.steps + 1) / 2;
    size_t strides[HEADINGS], apart = filtering.pass.steps * guide_stride(guide, filtering.pass.heading);
    for (int heading = 0; heading < HEADINGS; heading++)
        strides[heading] = spacing * guide_stride(guide, heading);
    for (size_t at = first; at < end; at++) {
        filtering.shares[at] = 0;
        if (!(filtering.pairs[at].variance > 0))
            continue;
        struct pair patch = patch_round(&filtering, strides, spacing, at);
        vec3 turn = minus(guide->normals[at], guide->normals[at + apart]);
        float excess = square(patch.difference / (TOLERANCE * patch.variance));
        float resistance = (1 + excess) * square(1 + NORMAL_STRICTNESS * dot3(turn, turn));
        filtering.shares[at] = resistance < MOST_RESISTANCE ? LARGEST_SHARE / resistance : 0;
    }
}

static void trade(void *context, size_t first, size_t end)
{
    const struct filtering filtering = *(const struct filtering *)context;
    size_t apart = filtering.pass.steps * guide_stride(filtering.guide, filtering.pass.heading);
    size_t count = filtering.in.term_count;
    const float *variances = filtering.in.variances, overlap = filtering.mixed ? OVERLAP : 0;
    const vec4 *terms = filtering.in.terms;
    for (size_t at = first; at < end; at++) {
        float back = at >= apart ? filtering.shares[at - apart] : 0, ahead = filtering.shares[at];
        float kept = 1 - back - ahead;
        size_t before = back > 0 ? at - apart : at, after = ahead > 0 ? at + apart : at;
        for (size_t i = 0; i < count; i++)
            filtering.in.next_terms[at * count + i] =
                plus4(scaled4(terms[at * count + i], kept),
                      plus4(scaled4(terms[before * count + i], back), scaled4(terms[after * count + i], ahead)));
        float taken = back * variances[before] + ahead * variances[after];
        filtering.in.next_variances[at] = square(kept) * variances[at] + square(back) * variances[before]
                                          + square(ahead) * variances[after]
                                          + overlap * kept * (taken + (1 - kept) * variances[at]);
    }
}

void filter_signal(const struct guide *guide, struct signal *signal)
{
    enum { GRAIN = 1 << 14 };
    size_t area = (size_t)guide->width * guide->height;
    struct filtering filtering = {.guide = guide,
                                  .in = *signal,
                                  .pairs = allocate(area, sizeof(struct pair)),
                                  .shares = allocate(area, sizeof(float))};
    parallel_for(area, GRAIN, guess_variances, &filtering);
    for (size_t i = 0; i < COUNT_OF(passes); i++) {
        filtering.pass = passes[i];
        filtering.mixed = i >= 2;
        parallel_for(area, GRAIN, compare_pairs, &filtering);
        parallel_for(area, GRAIN, weigh_pairs, &filtering);
        parallel_for(area, GRAIN, trade, &filtering);
        struct signal in = filtering.in;
        filtering.in = (struct signal){in.term_count, in.next_terms, in.next_variances, in.terms, in.variances};
    }
    *signal = filtering.in;
    free(filtering.pairs);
    free(filtering.shares);
}
