/* Tests the stopping rule, light subsampling and the sums that they read. */
#include "common/stopping.h"
#include "common/memory.h"
#include "tests/support/test.h"

/* For a texel with that mean and that standard error, its light split between the two terms. */
static uint32_t left(struct stopping_rule rule, uint32_t samples, float mean, float error, bool buried)
{
    vec4 half = with_w(splat(mean * (float)samples / 2), square(error * (float)samples) / 2);
    struct sums sums = {1, BASIC_TERMS, &samples, (vec4[]){half, half}, NULL, false, false};
    return stopping_samples_left(&rule, &sums, 0, buried);
}

/* The same for a texel of 100 lux, with a standard error for each term. */
static uint32_t halvings(struct stopping_rule rule, uint32_t samples, float direct_error, float bounced_error)
{
    vec4 row[] = {with_w(splat(50 * (float)samples), square(direct_error * (float)samples)),
                  with_w(splat(50 * (float)samples), square(bounced_error * (float)samples))};
    return stopping_light_subsampling(&rule, &(struct sums){1, BASIC_TERMS, &samples, row, NULL, false, false}, 0);
}

TEST(stopping, subsamples_direct_light_as_far_as_it_is_known)
{
    struct stopping_rule rule = stopping_rule_create(1 << 16, 0.01f, 1000);
    CHECK(halvings(rule, 64, 0, 0) == 0);
    CHECK(halvings(rule, 128, 0, 0) == 3);
    CHECK(halvings(rule, 4096, 0, 0) == 5);
    CHECK(halvings(rule, 128, 0.7f, 0) == 1);
    CHECK(halvings(rule, 128, 0.7f, 1) == 0);
    CHECK(halvings(rule, 128, 0.7f, 10) == 3);
    CHECK(halvings(rule, 128, 3, 10) == 0);
    CHECK(halvings(stopping_rule_create(1 << 16, 0.1f, 1000), 64, 0, 0) == 0);
    CHECK(halvings(stopping_rule_create(1 << 16, 0.001f, 1000), 128, 0.7f, 0) == 1);
    CHECK(halvings(stopping_rule_create(1 << 16, 0.001f, 1), 128, 0.7f, 0) == 0);
    CHECK(halvings(stopping_rule_create(1 << 16, 0, 1000), 128, 0, 0) == 0);
    rule.direct_only = true;
    CHECK(halvings(rule, 128, 0.7f, 10) == 0);
}

TEST(stopping, waits_for_the_error_and_for_enough_samples)
{
    struct stopping_rule rule = stopping_rule_create(4096, 0.01f, 1);
    CHECK(left(rule, 64, 10, 0, false) > 0);
    CHECK(left(rule, 128, 10, 0.099f, false) == 0);
    CHECK(left(rule, 128, 10, 0.101f, false) == 128);
    CHECK(left(rule, 128, 10, 0.25f, false) == 1024 - 128);
    CHECK(left(rule, 4096, 10, 5, false) == 0);
    CHECK(left(rule, 128, NAN, 0, false) == 128);
    CHECK(left(stopping_rule_create(4096, 0.5f, 1), 16, 10, 0, false) > 0);
    CHECK(left(stopping_rule_create(4096, 0, 1), 2048, 10, 0, true) == 2048);
    CHECK(left(stopping_rule_create(4096, 0.01f, -1), 128, 10, 0, false) > 0);
}

/* A bake of 200 samples leaves such a tail, and one of 4096 would have gone on from 128. */
TEST(stopping, a_tail_does_not_count_towards_enough_samples)
{
    struct stopping_rule rule = stopping_rule_create(4096, 1.0f / 150, 1);
    CHECK(left(rule, 128, 0, 0, true) > 0);
    CHECK(left(rule, 200, 0, 0, true) > 0);
    CHECK(left(rule, 200, 10, 0, false) > 0);
    CHECK(left(rule, 256, 10, 0, false) == 0);
}

TEST(stopping, a_dark_texel_waits_for_its_rare_path)
{
    struct stopping_rule rule = stopping_rule_create(1 << 20, 0.01f, 100);
    CHECK(left(rule, 8192, 1, 0, false) == 8192);
    CHECK(left(rule, 16384, 1, 0, false) == 0);
    CHECK(left(rule, 16384, 0, 0, false) > 0);
    CHECK(left(stopping_rule_create(4096, 0.01f, 0), 128, 0, 0, false) > 0);
}

TEST(stopping, a_buried_texel_stops_soon_unless_it_is_noisy)
{
    struct stopping_rule rule = stopping_rule_create(4096, 0.01f, 100);
    CHECK(left(rule, 128, 0, 0, true) == 0);
    CHECK(left(rule, 128, 1, 0.5f, true) > 0);
}

TEST(stopping, has_no_threshold_in_lux)
{
    for (int power = -15; power <= 15; power += 5) {
        float lux = powf(10, (float)power);
        CHECK(left(stopping_rule_create(4096, 0.01f, lux), 128, lux, 0.009f * lux, false) == 0);
        CHECK(left(stopping_rule_create(4096, 0.01f, lux), 128, lux, 0.011f * lux, false) > 0);
    }
}

TEST(stopping, calibration_sees_a_small_pool_of_light_but_not_one_hot_spot)
{
    enum { ROWS = 4096 };
    vec4 *rows = allocate(ROWS, BASIC_TERMS * sizeof *rows);
    CHECK(stopping_bright_path(rows, ROWS, BASIC_TERMS, 3) == 3);
    rows[14] = with_w(splat(50 * FIRST_PASS), 0);
    CHECK_NEAR(stopping_bright_path(rows, ROWS, BASIC_TERMS, 3), 50, 1e-4);
    for (size_t row = 0; row < ROWS; row++)
        rows[row * BASIC_TERMS + TERM_BOUNCED] = with_w(splat(5 * FIRST_PASS), 0);
    CHECK_NEAR(stopping_bright_path(rows, ROWS, BASIC_TERMS, 3), 5, 1e-4);
    rows[14] = with_w(splat(4995 * FIRST_PASS), 0); /* a fifth of all the light */
    CHECK_NEAR(stopping_bright_path(rows, ROWS, BASIC_TERMS, 3), 5000, 1e-2);
    free(rows);
}

TEST(sums, a_whole_pass_replaces_the_tail)
{
    struct sums sums;
    sums_create(&sums, 1, BASIC_TERMS);
    sums_add(&sums, 0, (vec4[]){{5, 5, 5, 0}, {.w = 0}}, 5);
    CHECK(sums_mean(&sums, 0, TERM_DIRECT).x == 1 && sums_variance(&sums, 0, TERM_DIRECT) < 0);
    CHECK(sums_error(&sums, 0) == 1);
    sums_add(&sums, 0, (vec4[]){{32, 32, 32, 9}, {32, 32, 32, 7}}, 16);
    CHECK(sums_mean(&sums, 0, TERM_DIRECT).x == 2);
    CHECK_NEAR(sums_error(&sums, 0), 4.0 / 64, 1e-7);
    sums_add(&sums, 0, (vec4[]){{28, 28, 28, 0}, {.w = 0}}, 20);
    CHECK_NEAR(sums_mean(&sums, 0, TERM_DIRECT).x, 3, 1e-6);
    sums_free(&sums);
}
