#include "common/stopping.h"
#include "common/grouping.h"

#include <assert.h>

#include "common/memory.h"

/* With fewer samples the estimate of the variance is itself too noisy to act on. */
enum { MIN_SAMPLES = 2 * FIRST_PASS };

/* Light subsampling starts at this sample count and keeps within this error, whatever the target is. A bake that is
 * resumed with a tighter target therefore gets the same bits as one that had that target from the start. */
enum { SUBSAMPLING_START = 128 };
static const double subsampling_error = 0.01;

/* The largest subsampling factor for a short pass. With more, the one ray that finds the edge of a penumbra would
 * make a firefly. */
enum { USUAL_SUBSAMPLING = 8 };

/* The brightest texels may sit right under a bulb, where few paths land. They are dropped as outliers, up to these
 * shares of the lit texels and of their total light. The second limit keeps a small bright area that lights the
 * room. */
static const double outlier_texel_share = 0.01, outlier_light_share = 0.1;

/* Rounds `samples` up to the end of a pass, but not beyond `max_samples`. */
static uint32_t end_of_pass(double samples, uint32_t max_samples)
{
    if (!(samples < max_samples))
        return max_samples;
    uint32_t whole = whole_samples((uint32_t)samples), end = whole < samples ? whole + pass_size(whole) : whole;
    return end < max_samples ? end : max_samples;
}

struct stopping_rule stopping_rule_create(uint32_t samples, float target_error, float bright_path)
{
    assert(samples > 0 && target_error >= 0);
    uint32_t min_samples =
        target_error > 0 ? end_of_pass(clamped(1 / target_error, MIN_SAMPLES, SUBSAMPLING_START), samples) : samples;
    return (struct stopping_rule){
        .max_samples = samples, .min_samples = min_samples, .target = target_error, .bright_path = bright_path};
}

/* A texel that has not yet met a rare bright path has both a low mean and a low variance. So a small estimated error
 * is not enough: one more such path must also move its mean by less than the target. */
uint32_t stopping_samples_left(const struct stopping_rule *rule, const struct sums *sums, uint32_t index, bool buried)
{
    uint32_t samples = sums->samples[index];
    if (samples >= rule->max_samples)
        return 0;
    if (samples < rule->min_samples || whole_samples(samples) < 1.0 / rule->target || rule->bright_path < 0)
        return rule->max_samples - samples;

    const vec4 *row = &sums->whole[(size_t)index * sums->term_count];
    double sum = 0, variance = sums_cache_variance(sums, index) * pow(samples, 2);
    for (uint32_t term = 0; term < light_term_count(sums); term++) {
        sum += brightness(xyz(row[term]));
        variance += row[term].w;
    }
    double allowed = rule->target * sum;
    if (allowed <= 0)
        return buried ? 0 : rule->max_samples - samples;
    double rarity = buried ? 0 : rule->bright_path * allowed;
    double shortfall = (rarity > variance ? rarity : variance) / (allowed * allowed); /* a factor on the samples */
    if (shortfall < 1)
        return 0;
    double needed = whole_samples(samples) * shortfall;
    return end_of_pass(needed > samples ? needed : samples + 1, rule->max_samples) - samples;
}

/* Halving a set of stratified samples multiplies the variance by about 2 sqrt 2. The result must stay below what a
 * rare path would add, or be small beside the variance of the bounced light. Penumbras therefore keep all their
 * rays. */
uint32_t stopping_light_subsampling(const struct stopping_rule *rule, const struct sums *sums, uint32_t index)
{
    uint32_t samples = whole_samples(sums->samples[index]), pass = pass_size(samples), halvings = 0;
    if (!rule->target || samples < SUBSAMPLING_START || samples + pass > rule->max_samples)
        return 0;
    const vec4 *row = &sums->whole[(size_t)index * sums->term_count];
    double allowed =
        fmin(subsampling_error * brightness(xyz(plus4(row[TERM_DIRECT], row[TERM_BOUNCED]))), rule->bright_path);
    double subsampled = row[TERM_DIRECT].w, others = row[TERM_BOUNCED].w;
    if (rule->direct_only)
        subsampled += others, others = 0;
    double room = fmax(2 * (allowed * allowed - others), others / 5), deepest = fmax(USUAL_SUBSAMPLING, sqrt(pass) / 2);
    while ((subsampled *= 2 * M_SQRT2) <= room && 2u << halvings <= deepest)
        halvings++;
    return halvings;
}

static float bright_level(float *lit, size_t count)
{
    assert(count > 0);
    double total = 0, outliers = 0;
    for (size_t i = 0; i < count; i++)
        total += lit[i];
    qsort(lit, count, sizeof *lit, compare_floats);
    size_t at = count - 1;
    while ((double)(count - at) <= outlier_texel_share * (double)count
           && (outliers += lit[at]) <= outlier_light_share * total)
        at--;
    return lit[at];
}

/* A path brings at most what the surface that it lands on receives. Unlit texels are left out, or one small pool of
 * light in a dark level would go unseen. */
float stopping_bright_path(const vec4 *rows, uint32_t row_count, uint32_t term_count, float daylight)
{
    float *lit = allocate(row_count, sizeof *lit);
    size_t count = 0;
    for (const vec4 *row = rows; row < rows + (size_t)row_count * term_count; row += term_count) {
        float lux = brightness(xyz(plus4(row[TERM_DIRECT], row[TERM_BOUNCED]))) / FIRST_PASS;
        if (lux > 0)
            lit[count++] = lux;
    }
    float bright = count ? greater(bright_level(lit, count), daylight) : daylight;
    free(lit);
    return bright;
}
