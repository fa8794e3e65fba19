/* Tests the simulator of a whole command, on costs whose outcome can be worked out by hand, and on a real timeline. */
#include "tests/farm/rank_helpers.h"
#include "tests/schedule/replay.h"

static struct farm_model ideal_farm(unsigned hosts, unsigned threads)
{
    return (struct farm_model){hosts, threads, .bytes_per_second = INFINITY, .copied_bytes_per_second = INFINITY};
}

/* Returns the time for 600 tasks of one cost, after a second for their shared state. The last host is free late. */
static double seconds_for(struct farm_model farm, struct task_cost cost, bool uses_all_threads, double last_free_at)
{
    struct task_cost costs[600];
    double free_at[16] = {0};
    for (size_t i = 0; i < COUNT_OF(costs); i++)
        costs[i] = cost;
    free_at[farm.hosts - 1] = last_free_at;
    return simulate_tasks(&farm, &(struct simulated_stage){costs, COUNT_OF(costs), uses_all_threads, 1}, 0, free_at);
}

/* Rank 0 may end with one task that it runs again. */
TEST(simulator, tasks_divide_among_the_hosts_that_are_free)
{
    const struct task_cost second = {.run_seconds = 1};
    CHECK_NEAR(seconds_for(ideal_farm(1, 4), second, false, 0), 1 + 150, 1e-9);
    CHECK_NEAR(seconds_for(ideal_farm(5, 4), second, false, 0), 1 + 30.5, 0.5);
    CHECK_NEAR(seconds_for(ideal_farm(5, 4), second, true, 0), 1 + 120.5, 0.5);
    CHECK_NEAR(seconds_for(ideal_farm(6, 4), second, true, 1e6), 1 + 120.5, 0.5);
}

/* Rank 0 runs one task a second, and its link carries two. It runs the 15 that are still lent at the end itself. */
TEST(simulator, a_link_limits_tasks_that_carry_much)
{
    struct farm_model farm = ideal_farm(16, 1);
    farm.bytes_per_second = 2e6;
    CHECK_NEAR(seconds_for(farm, (struct task_cost){.run_seconds = 1, .input_size = 1e6}, true, 0), 1 + 200, 5);
    CHECK_NEAR(seconds_for(farm, (struct task_cost){.run_seconds = 1, .result_size = 1e6}, true, 0), 1 + 200, 5);
}

static struct recording read_timeline(const char *path)
{
    struct recording recording;
    struct error error;
    REQUIRE(recording_read(path, &recording, &error));
    test_keep(recording.events, free);
    return recording;
}

/* Half of the texels stop at 128 samples, and the rest run to 1,024. The guide takes 3 seconds, beside tasks that take
 * 4 on one host. The sums take 2 seconds to save, beside 1 of other work. */
static const char known_timeline[] = "0 begin 1 1\n1 broadcast 0 1000\n1 fork 0\n1 tasks 0 4 1\n"
                                     "2 task 0 0 1\n3 task 1 0 1\n4 task 2 0 1\n4 done 0 3\n5 task 3 0 1\n"
                                     "5 tasks_end\n5 await 0\n5 resume 0\n6 run 131072 1024 0.01\n"
                                     "81.5 stopped 128 65536\n81.5 stopped 1024 65536\n81.5 run_end 1e6 3 4096 1\n"
                                     "81.5 fork 3\n82.5 await 3\n83.5 done 3 2\n83.5 resume 3\n84 end 0\n";

TEST(simulator, a_known_timeline_is_replayed_part_by_part)
{
    struct recording recording = read_timeline(test_write("timeline", known_timeline));
    struct farm_model farm = ideal_farm(4, 1);
    struct command_times real = recorded_times(&recording), four = replayed_times(&recording, &farm, 0.25);
    CHECK(real.whole == 84 && real.tasks[0] == 4 && real.tracing == 75.5 && real.lanes[LANE_SAVE] == 1);
    CHECK(four.launch == 0.25 && four.alone_before == 2 && four.alone_after == 1.5 && four.lanes[LANE_SAVE] == 1);
    CHECK(four.tasks[0] <= 2 && four.tasks[0] + four.lanes[LANE_GUIDE] == 3);
    CHECK_NEAR(four.tracing, 75.5 / 4, 2);
    CHECK_NEAR(four.whole, 0.25 + 2 + 3 + four.tracing + 1.5 + 1, 1e-9);
}

/* The survey takes 8 seconds, and the tracing about 4. */
TEST(simulator, tracing_that_overlaps_the_survey_ends_no_sooner_than_that)
{
    struct recording recording = read_timeline(
        test_write("timeline", "0 begin 1 1\n1 overlap\n1 tasks 1 1 1\n9 task 0 0 8\n9 tasks_end\n9 run 4096 1024 0\n"
                               "13 stopped 1024 4096\n13 run_end 1e6 3 4096 1\n14 end 0\n"));
    struct farm_model farm = ideal_farm(1, 1);
    CHECK(recorded_times(&recording).whole == 14);
    CHECK_NEAR(replayed_times(&recording, &farm, 0).whole, 10, 1e-6);
}

TEST(simulator, what_is_not_one_whole_timeline_is_refused)
{
    for (const char *const *text = WORDS("", "0 begin 1 1\n1 end\n", "0 begin 1 1\n1 lunch\n", known_timeline + 12);
         *text; text++) {
        struct recording recording;
        CHECK(!recording_read(test_write("timeline", *text), &recording, &(struct error){0}));
        recording_free(&recording);
    }
}

TEST(simulator, a_real_bake_records_every_task_and_texel)
{
    const char *path = test_path("timeline"), *archive = test_path("room.h5");
    CHECK_STATUS(RUN("env", test_text(TIMELINE_VARIABLE "=%s", path), LIGHTFARM, "bake", room_job("samples: 64"), "-o",
                     archive, "--device", "cpu", "--threads", "1"),
                 0);
    struct recording recording = read_timeline(path);
    double stages = 0, tasks = 0, texels = 0, broadcasts = 0;
    for (const struct recorded_event *event = recording.events; event->kind != EVENT_END; event++) {
        stages += event->kind == EVENT_TASKS;
        tasks += event->kind == EVENT_TASKS ? event->numbers[1] : -(event->kind == EVENT_TASK);
        texels += event->kind == EVENT_STOPPED ? event->numbers[1] : 0;
        broadcasts += event->kind == EVENT_BROADCAST;
    }
    CHECK(stages >= 2 && tasks == 0 && broadcasts == 3 && texels == info_number(info_of(archive), "texels"));
    struct farm_model farm = ideal_farm(8, 1);
    struct command_times real = recorded_times(&recording), eight = replayed_times(&recording, &farm, 0);
    CHECK_NEAR(real.whole, recording.events[recording.count - 1].time, 1e-9);
    CHECK_NEAR(eight.alone_before + eight.alone_after, real.alone_before + real.alone_after, 1e-9);
}
