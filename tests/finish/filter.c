/* The built-in filter on pages that are made by hand. */
#include "common/finish/atrous_filter.h"
#include "common/finish/chart_boxes.h"
#include "common/finish/filter_window.h"
#include "common/memory.h"
#include "kernels/random.h"
#include "tests/support/test.h"

enum { WIDTH = 203, HEIGHT = 150, AREA = WIDTH * HEIGHT, LONGEST_RUN = 16 };

/* One large chart, strips of one texel, and small squares, with gaps between some. */
static uint32_t mixed_chart(int x, int y)
{
    return x < 140 ? x + y > 20 : y < 10 ? 2 + y : x < 145 ? 20 + x : x % 7 && y % 5 ? 1000 + 100 * (x / 7) + y / 5 : 0;
}

static uint32_t diagonal_chart(int x, int y)
{
    return 1 + (x + y) / 3;
}

static uint8_t run_from(uint32_t (*chart_at)(int x, int y), int x, int y, int step)
{
    static const int across[STEP_KINDS] = {1, 0, 1, -1};
    int run = 0;
    for (uint32_t chart = chart_at(x, y); chart && run < LONGEST_RUN; run++) {
        x += across[step], y += step != STEP_RIGHT;
        if (x < 0 || x >= WIDTH || y >= HEIGHT || chart_at(x, y) != chart)
            break;
    }
    return run;
}

static struct filter_features features_of(uint32_t (*chart_at)(int x, int y))
{
    struct filter_features features = {WIDTH, HEIGHT, allocate(AREA, STEP_KINDS), allocate(AREA, sizeof(vec3)),
                                       .charts = allocate(AREA, sizeof(uint32_t))};
    for (int at = 0; at < AREA; at++) {
        features.charts[at] = chart_at(at % WIDTH, at / WIDTH);
        for (int step = 0; step < STEP_KINDS; step++)
            features.run_lengths[at][step] = run_from(chart_at, at % WIDTH, at / WIDTH, step);
    }
    find_chart_boxes(&features);
    return features;
}

/* The noise is uniform from 0 to 2. */
static struct signal noise(const struct filter_features *features)
{
    struct signal signal = signal_create(features, 1);
    for (uint32_t at = 0; at < AREA; at++)
        if (features->charts[at])
            signal.terms[at] = with_w(splat(2 * to_fraction(hash(at))), signal.variances[at] = 1.0f / 3);
    return signal;
}

static struct signal filtered_noise(const struct filter_features *features)
{
    struct signal signal = noise(features);
    atrous_filter(features, &signal);
    return signal;
}

static void check_smoothed(const struct filter_features *features, const struct signal *signal)
{
    double lost = 0, squares = 0, count = 0;
    for (uint32_t at = 0; at < AREA; at++)
        if (features->charts[at]) {
            lost += 2 * to_fraction(hash(at)) - signal->terms[at].x;
            squares += square(signal->terms[at].x - 1);
            count++;
        }
    CHECK_NEAR(lost / count, 0, 1e-6);
    CHECK_THAT(squares / count < 0.3 / 3, "the variance fell only to %g", squares / count);
}

TEST(filter, charts_apart_give_the_light_of_the_whole_page)
{
    struct filter_features features = features_of(mixed_chart);
    REQUIRE(features.batch_starts[features.batch_count] > 200);
    struct signal apart = filtered_noise(&features);
    features.chart_boxes[0] = (struct chart_box){NONE, {0, 0, WIDTH, HEIGHT}};
    features.batch_count = features.batch_starts[1] = 1;
    struct signal whole = filtered_noise(&features);
    uint32_t differing = 0;
    for (int at = 0; at < AREA; at++)
        differing += apart.terms[at].x != whole.terms[at].x || apart.variances[at] != whole.variances[at];
    CHECK_THAT(differing == 0, "%u texels differ", differing);
    check_smoothed(&features, &apart);
    signal_free(&apart);
    signal_free(&whole);
    filter_features_free(&features);
}

/* Spare planes make the window one that threads share, whose passes are not in place. */
TEST(filter, any_processor_and_a_shared_window_give_the_same_bits)
{
    struct filter_features features = features_of(mixed_chart);
    struct signal usual = filtered_noise(&features), plain = noise(&features);
    struct chart_box page = {NONE, {0, 0, WIDTH, HEIGHT}};
    size_t size = filter_window_size(page.box, 1);
    char *memory = allocate(2, size);
    struct filter_window window;
    filter_window_load(&window, memory, &features, &page, &plain);
    REQUIRE(!window.spare_values);
    window.spare_values = (float *)(memory + size);
    filter_window_run_plain(&window, page.box);
    filter_window_store(&window, &features, &page, &plain);
    uint32_t differing = 0;
    for (int at = 0; at < AREA; at++)
        differing += usual.terms[at].x != plain.terms[at].x || usual.variances[at] != plain.variances[at];
    CHECK_THAT(differing == 0, "%u texels differ", differing);
    free(memory);
    signal_free(&usual);
    signal_free(&plain);
    filter_features_free(&features);
}

static uint32_t one_chart_in_squares(int x, int y)
{
    return x % 29 && y % 30;
}

TEST(filter, the_pieces_of_a_chart_have_boxes_of_their_own)
{
    struct filter_features features = features_of(one_chart_in_squares);
    REQUIRE(features.batch_starts[features.batch_count] == 7 * 5);
    struct texel_box box = features.chart_boxes[8].box;
    CHECK(box.left == 30 && box.top == 31 && box.right == 58 && box.bottom == 60);
    filter_features_free(&features);
}

TEST(filter, long_slanted_charts_are_filtered_as_one_page)
{
    struct filter_features features = features_of(diagonal_chart);
    CHECK(features.batch_count == 1 && features.batch_starts[1] == 1 && features.chart_boxes->chart == NONE);
    struct signal signal = filtered_noise(&features);
    check_smoothed(&features, &signal);
    signal_free(&signal);
    filter_features_free(&features);
}

static uint32_t one_chart(int x, int y)
{
    (void)x, (void)y;
    return 1;
}

static bool is_in_crevice(uint32_t at)
{
    return at % WIDTH % 16 < 2;
}

/* The bright texels are 50 times as bright, and so noisy that their variance nearly explains the step. */
TEST(filter, a_noisy_surface_does_not_flood_its_crevices)
{
    const float dark = 0.02f;
    struct filter_features features = features_of(one_chart);
    struct signal signal = signal_create(&features, 1);
    for (uint32_t at = 0; at < AREA; at++) {
        float level = is_in_crevice(at) ? dark : 1, noise = 0.6f * (2 * to_fraction(hash(at)) - 1);
        signal.terms[at] = with_w(splat(level * (1 + noise)), signal.variances[at] = square(0.6f * level) / 3);
    }
    atrous_filter(&features, &signal);
    double sum = 0, count = 0;
    for (uint32_t at = 0; at < AREA; at++)
        if (is_in_crevice(at))
            sum += signal.terms[at].x, count++;
    CHECK_THAT(sum / count < 4 * dark, "the crevices have %g times their light", sum / count / dark);
    signal_free(&signal);
    filter_features_free(&features);
}

/* One texel in 16 has a bright path, and the rest are black. The mean is 1. */
TEST(filter, rare_paths_leave_no_grid)
{
    struct filter_features features = features_of(one_chart);
    struct signal signal = signal_create(&features, 1);
    for (uint32_t at = 0; at < AREA; at++) {
        float light = hash(at) % 16 ? 0 : 16;
        signal.terms[at] = with_w(splat(light), signal.variances[at] = square(light));
    }
    atrous_filter(&features, &signal);
    double squares = 0;
    for (uint32_t at = WIDTH; at < AREA; at++)
        squares += square(signal.terms[at].x - signal.terms[at - WIDTH].x)
                   + square(signal.terms[at].x - signal.terms[at - 1].x);
    double step = sqrt(squares / (2 * (AREA - WIDTH)));
    CHECK_THAT(step < 0.12, "neighbours differ by %g", step);
    signal_free(&signal);
    filter_features_free(&features);
}
