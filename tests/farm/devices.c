/* Devices that fail under --watch, and get another chance at the next edit. */
#include <stdio.h>

#include "common/clock.h"
#include "common/pinned.h"
#include "common/scene.h"
#include "tests/bake/small_scene.h"
#include "tests/farm/rank_helpers.h"
#include "tests/mocks/mocks.h"

#define WITH_FAULTY_DEVICE "env", WITH_MOCK("faulty_device"), test_text("DEVICE_FAULTS=%s", test_path(""))
#define WATCH "bake", test_path("watched.yaml"), "--watch", "--threads", "1", "--checkpoint-every", "0.1s"

static void edit(const char *keys)
{
    REQUIRE(rename(small_job(keys), test_path("watched.yaml")) == 0);
}

static void await_times(struct command *bake, const char *text, size_t times)
{
    for (command_await_text(bake, text); times_said(bake, text) < times; command_await_text(bake, text)) {
        REQUIRE(command_running(bake) && clock_seconds() < bake->deadline);
        sleep_seconds(0.01);
    }
}

/* Rank 0 has the faulty device, and rank 1 keeps the bake going. Freed memory is overwritten. */
static struct command *start_two_ranks(void)
{
    edit(ENDLESS);
    return START(WITH_FAULTY_DEVICE, "MALLOC_PERTURB_=165", MPIRUN("1"), WATCH, "--device", "opencl", ":", "-n", "1",
                 LIGHTFARM, WATCH, "--device", "cpu");
}

/* The edit changes the layout, so the old one and the scene are freed. */
static void bake_anew(struct command *bake, unsigned padding)
{
    size_t runs = times_said(bake, " samples\n");
    edit(test_text(ENDLESS "padding: %u", padding));
    await_times(bake, " samples\n", runs + 1);
    remove(test_path("watched.h5"));
}

static void check_rank_0_works_after_an_edit(struct command *bake, unsigned padding)
{
    bake_anew(bake, padding);
    await_work_of(bake, test_path("watched.h5"), 0);
}

static void stop(struct command *bake)
{
    command_signal(bake, SIGUSR2);
    CHECK_STATUS(command_wait(bake), STOPPED);
}

TEST(farm, a_device_that_was_closed_or_lost_works_again_after_an_edit)
{
    const char *closed = test_write("closed", "");
    struct command *bake = start_two_ranks();
    command_await_text(bake, "while being opened");
    REQUIRE(remove(closed) == 0);
    check_rank_0_works_after_an_edit(bake, 3);

    const char *lost = test_write("lost", "");
    command_await_text(bake, "was reset, while tracing");
    REQUIRE(remove(lost) == 0);
    check_rank_0_works_after_an_edit(bake, 4);
    stop(bake);
}

TEST(farm, a_gpu_that_was_left_for_the_cpu_is_tried_again_but_not_for_ever)
{
    static const char *const edits[] = {"seed: 1", "seed: 2", "seed: 3", "seed: 4",
                                        "objects: [{match: Crate, bake: false}]"};
    static const size_t tries[] = {1, 2, 3, 3, 4};
    test_write("gpu", "");
    test_write("closed", "");
    struct command *bake = NULL;
    for (size_t i = 0; i < COUNT_OF(edits); i++) {
        edit(test_text("samples: 1\n%s", edits[i]));
        bake = bake ? bake : START(WITH_FAULTY_DEVICE, LIGHTFARM, WATCH);
        await_times(bake, "watching", i + 1);
        CHECK(times_said(bake, "no context") == tries[i]);
    }
}

static bool is_refused_after_an_edit(struct command *bake, unsigned padding)
{
    static const char warning[] = "has not answered for";
    size_t warnings = times_said(bake, warning);
    bake_anew(bake, padding);
    await_work_of(bake, test_path("watched.h5"), 1);
    command_await_text(bake, warning);
    return times_said(bake, warning) > warnings;
}

/* A hang takes two minutes to be noticed. Rank 1 is paused for most of that, to leave its core to other tests, but
 * never for so long that it counts as lost. */
static void await_hang(struct command *bake)
{
    pid_t other = process_of_rank(bake, 1);
    while (!command_has_said(bake, "has not answered for")) {
        REQUIRE(command_running(bake) && clock_seconds() < bake->deadline);
        kill(other, SIGSTOP);
        sleep_seconds(1);
        kill(other, SIGCONT);
        sleep_seconds(0.1);
    }
}

TEST(slow_farm, a_device_that_hangs_and_wakes_finds_its_scene_and_is_taken_back)
{
    struct command *bake = start_two_ranks();
    await_work_of(bake, test_path("watched.h5"), 0);
    const char *hung = test_write("hung", "");
    await_hang(bake);
    CHECK(is_refused_after_an_edit(bake, 3));
    REQUIRE(remove(hung) == 0);
    for (unsigned padding = 4; is_refused_after_an_edit(bake, padding); padding++) /* It must drain its leases first. */
        REQUIRE(padding < 16);
    await_work_of(bake, test_path("watched.h5"), 0);
    stop(bake);
}

/* The C library writes over the start of a small block that is freed. */
TEST(farm, arrays_that_a_hung_worker_reads_outlive_their_scene_and_layout)
{
    const vec3 corner = {1, 2, 3};
    struct scene scene = {.positions = duplicate(&corner, 1, sizeof corner), .vertex_count = 1};
    struct layout layout = {.pages = duplicate(&(struct page){64, 32}, 1, sizeof(struct page)), .page_count = 1};
    const vec3 *positions = scene.positions;
    const struct page *pages = layout.pages;
    pin_array(positions);
    pin_array(pages);
    scene_free(&scene);
    layout_free(&layout);
    CHECK(positions->x == 1 && positions->y == 2 && pages->width == 64 && pages->height == 32);
}
