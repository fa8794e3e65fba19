/* Jobs that need more memory than the process may have. */
#include <string.h>

#include "tests/support/baked.h"

#if !defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__) /* They reserve more than any limit here. */

#define WITH_MEBIBYTES(count) "prlimit", test_text("--data=%zu", (size_t)(count) << 20), LIGHTFARM

/* A hall of 20 x 20 m with a mat in it, in centimetres. */
static const char *hall_job(const char *keys)
{
    struct sketch sketch = sketch_create();
    sketch_add(&sketch, "Hall", shape_floor(2000, 0), NO_MATERIAL);
    sketch_add(&sketch, "Mat", shape_floor(500, 1), NO_MATERIAL);
    return test_job(test_scene(&sketch, "hall.glb"), keys);
}

TEST(job, check_gives_the_need_and_its_cause_before_taking_the_memory)
{
    struct command *check = RUN(WITH_MEBIBYTES(2000), "check", hall_job("texels_per_unit: 10"));
    CHECK_STATUS(check, FAULT_INPUT);
    const char *need = strstr(check->err, "takes about ");
    REQUIRE(need);
    CHECK_NEAR(strtod(need + strlen("takes about "), NULL) * (1 << 20) / 4.25e8, 75, 25); /* bytes a texel */
    CHECK_SAYS(check, "may have 2000 MiB");
    CHECK_SAYS(check, "4.25e+08 texels");
    CHECK_SAYS(check, "'Hall', which has 94%");
    CHECK_SAYS(check, "2000 units across, and if those are centimetres, 10 texels a metre is `texels_per_unit: 0.1`");
    CHECK(!strstr(check->err, "out of memory"));

    check = RUN(WITH_MEBIBYTES(2000), "check", hall_job("texels_per_unit: default\nmax_pages: 100"));
    CHECK_SAYS(check, "lower max_pages");
    check = RUN(WITH_MEBIBYTES(2000), "check", hall_job("texels_per_unit: 0.1"));
    CHECK(check->status == 0 && !strstr(check->err, "memory"));
}

TEST(job, a_bake_that_cannot_fit_says_so_before_it_unwraps)
{
    struct command *bake = RUN(WITH_MEBIBYTES(4000), "bake", hall_job("texels_per_unit: 5"), "--device", "cpu");
    CHECK_STATUS(bake, FAULT_INPUT);
    CHECK_SAYS(bake, "if those are centimetres");
    CHECK(!strstr(bake->err, "out of memory"));
}

#endif
