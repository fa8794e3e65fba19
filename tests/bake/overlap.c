/* Tests a device that traces while the survey is under way. */
#include "common/timeline.h"
#include "tests/bake/small_scene.h"
#include "tests/mocks/mocks.h"

/* The page has three rows of the survey's blocks. */
#define SLOWLY_SURVEYED(delay, job, archive)                                                                      \
    "env", WITH_MOCK("slow_survey"), delay, LIGHTFARM, "bake", job, "-o", archive, "--device", "opencl", "--set", \
        "texels_per_unit=80"

/* A bake that records a timeline waits for its survey. */
TEST(overlap, tracing_beside_the_survey_changes_no_bit)
{
    const char *job = small_job("samples: 256\nbounces: 0\ntarget_error: 0.05\ndenoise: filter");
    const char *beside = test_path("beside.h5"), *after = test_path("after.h5"), *timeline = test_path("timeline");
    CHECK_STATUS(RUN(SLOWLY_SURVEYED("SLOW_SURVEY_MICROSECONDS=4000", job, beside)), 0);
    CHECK_STATUS(RUN(SLOWLY_SURVEYED(test_text(TIMELINE_VARIABLE "=%s", timeline), job, after)), 0);
    CHECK(strstr((const char *)test_read(timeline).data, "overlap"));
    CHECK_SAME_DIGEST(info_of(beside), info_of(after));
    CHECK(same_irradiance(baked_open(beside), baked_open(after)));
}

TEST(overlap, a_stop_does_not_wait_for_the_survey)
{
    const char *job = small_job(ENDLESS), *archive = test_path("a.h5");
    struct command *bake = START(SLOWLY_SURVEYED("SLOW_SURVEY_MICROSECONDS=900000", job, archive));
    command_await_text(bake, "tracing");
    command_signal(bake, SIGINT);
    CHECK_STATUS(command_wait(bake), STOPPED);
    CHECK_SAYS(bake, "stopped before the scene was prepared");
    CHECK(!test_exists(archive) && !litter_is_left());
}
