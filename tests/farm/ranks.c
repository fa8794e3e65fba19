/* Tests real bakes under mpirun. */
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "common/clock.h"
#include "common/file.h"
#include "common/version.h"
#include "tests/farm/rank_helpers.h"
#include "tests/mocks/mocks.h"

#define NO_DRIVERS "env", "OCL_ICD_VENDORS=/nonexistent/"

TEST(farm, any_ranks_and_any_order_give_the_same_bits)
{
    const char *job = room_job("samples: 300\ntarget_error: 0.05\nprobes: {positions: [[1, 1, 1]]}");
    const char *alone = test_path("alone.h5"), *three = test_path("three.h5"), *two = test_path("two.h5");
    CHECK_STATUS(RUN(LIGHTFARM, "bake", job, "-o", alone, "--device", "cpu", "--threads", "1"), 0);
    CHECK_STATUS(RUN(MPIRUN("3"), "bake", job, "-o", three, "--device", "cpu"), 0);
    CHECK_STATUS(RUN(LIGHTFARM, "bake", job, "-o", two, "--device", "cpu", "--ranks", "2", "--set",
                     "objects=[{match: Crate, priority: 1}]", "--set",
                     "views=[{position: [1.5, 1, 1.5], target: [0, 0, 0], fov: 40}]"),
                 0);
    json_t *info = info_of(alone);
    CHECK(info_number(info, "paths") < 300 * info_number(info, "texels"));
    CHECK(strcmp(info_digest(info), info_digest(info_of(three))) == 0);
    CHECK(strcmp(info_digest(info), info_digest(info_of(two))) == 0);
}

TEST(farm, bad_input_is_told_once_and_no_rank_hangs)
{
    const char *job = test_job("nowhere.glb", "");
    struct command *plain = RUN(MPIRUN("3"), "bake", job), *launched = RUN(LIGHTFARM, "bake", job, "--ranks", "3");
    CHECK_STATUS(plain, 2);
    CHECK_STATUS(launched, 2);
    CHECK(times_said(plain, "error:") == 1 && !times_said(plain, "improperly") && !times_said(plain, "MPI_ABORT"));
    CHECK(times_said(launched, "\n") == 1);
}

/* A copy of the program, with the end of its build's name overwritten from that byte on. */
static const char *program_of_another_build(size_t start, char filler)
{
    const char *path = test_path("other-lightfarm");
    struct bytes program = test_read(LIGHTFARM);
    unsigned char *name = memmem(program.data, program.size, build_name, sizeof build_name);
    REQUIRE(name);
    memset(name + start, filler, strlen(build_name) - start);
    CHECK(file_write(path, program.data, program.size, &(struct error){0}) && chmod(path, 0700) == 0);
    return path;
}

static void check_is_refused(const char *other_program)
{
    const char *job = room_job("samples: 16"), *archive = test_path("room.h5");
    struct command *bake = RUN(MPIRUN("2"), "bake", job, "-o", archive, "--device", "cpu", ":", "-n", "1",
                               other_program, "bake", job, "--device", "cpu");
    CHECK_STATUS(bake, 2);
    CHECK(times_said(bake, "rank 2 runs another version or build") == 1);
    CHECK_SAYS(bake, build_name);
    CHECK(!test_exists(archive));
}

TEST(farm, a_rank_of_another_build_is_refused)
{
    check_is_refused(program_of_another_build(strlen(build_name) - 2, 'x'));
    check_is_refused(program_of_another_build(strlen(LIGHTFARM_VERSION), 0)); /* Release 1.0.0 sends no hash. */
}

TEST(farm, a_host_file_must_name_hosts)
{
    const char *job = room_job("samples: 16");
    struct command *empty = RUN(LIGHTFARM, "bake", job, "--ranks", "2", "--hostfile", test_write("none", "# none\n"));
    CHECK_STATUS(empty, 2);
    CHECK_SAYS(empty, "names no host");
    const char *from_windows = test_write("hosts", "\xef\xbb\xbflocalhost slots=1\r\n\r\n");
    CHECK_STATUS(RUN(LIGHTFARM, "bake", job, "--device", "cpu", "--ranks", "2", "--hostfile", from_windows), 0);
}

TEST(farm, a_rank_without_a_device_is_left_out)
{
    const char *job = room_job("samples: 16"), *archive = test_path("room.h5");
    struct command *bake = RUN(NO_DRIVERS, MPIRUN("1"), "bake", job, "-o", archive, "--device", "gpu", ":", "-n", "1",
                               LIGHTFARM, "bake", job, "--device", "cpu");
    CHECK_STATUS(bake, 0);
    CHECK_SAYS(bake, "has no working device");
    json_t *info = info_of(archive), *workers = json_object_get(info, "workers");
    CHECK(info_number(info, "complete") && json_array_size(workers) == 1);
    CHECK(info_number(json_array_get(workers, 0), "rank") == 1);
}

TEST(farm, with_no_device_at_all_the_bake_fails_once)
{
    const char *archive = test_path("room.h5");
    struct command *bake = RUN(NO_DRIVERS, MPIRUN("2"), "bake", room_job(""), "-o", archive, "--device", "gpu");
    CHECK_STATUS(bake, 1);
    CHECK(times_said(bake, "no usable GPU") == 1);
    CHECK(!test_exists(archive));
}

TEST(farm, the_launcher_saves_on_an_interrupt)
{
    const char *job = room_job("samples: 16777216"), *archive = test_path("room.h5");
    struct command *bake = START(LIGHTFARM, "bake", job, "-o", archive, "--device", "cpu", "--ranks", "2");
    command_await_text(bake, "tracing");
    command_signal(bake, SIGINT);
    CHECK_STATUS(command_wait(bake), 75);
    CHECK_SAYS(bake, "resumes");
}

/* A job that takes a second or two here, and the digest of its undisturbed bake. */
static const char *lasting_job(const char **digest)
{
    const char *archive = test_path("undisturbed.h5");
    double seconds = 0;
    for (unsigned samples = 256;; samples *= 2) {
        const char *job = room_job(test_text("samples: %u", samples));
        CHECK_STATUS(RUN(LIGHTFARM, "bake", job, "-o", archive, "--device", "cpu", "--threads", "2"), 0);
        json_t *info = info_of(archive);
        *digest = info_digest(info);
        if ((seconds += info_number(json_object_get(info, "seconds"), "trace")) > 2)
            return job;
    }
}

TEST(farm, outlives_a_killed_worker_and_a_frozen_one)
{
    const char *digest, *job = lasting_job(&digest), *archive = test_path("room.h5");
    struct command *bake = START(LIGHTFARM, "bake", job, "-o", archive, "--device", "cpu", "--threads", "1", "--ranks",
                                 "3", "--checkpoint-every", "0.1s");
    await_work_of(bake, archive, 2);
    pid_t frozen = process_of_rank(bake, 1);
    CHECK(kill(frozen, SIGSTOP) == 0 && kill(process_of_rank(bake, 2), SIGKILL) == 0);
    CHECK_STATUS(command_wait(bake), 0);
    CHECK(times_said(bake, "has stopped answering") == 2);
    CHECK(strcmp(info_digest(info_of(archive)), digest) == 0);
}

/* Starts three ranks, of which rank 1 sends itself a signal as it starts: the first time, or every time. */
static struct command *start_with_faulty_rank(const char *job, int signal, bool once)
{
    return START("env", WITH_MOCK("faulty_rank"), test_text("FAULTY_RANK_SIGNAL=%d", signal),
                 test_text("FAULTY_RANK_MARK=%s", test_path(once ? "mark" : "nowhere/mark")), LIGHTFARM, "bake", job,
                 "-o", test_path("room.h5"), "--device", "cpu", "--ranks", "3", "--time-limit",
                 signal == SIGSTOP ? "1s" : "1h");
}

TEST(farm, a_worker_lost_before_it_joins_does_not_cost_the_bake)
{
    const char *job = room_job("samples: 16"), *digest = info_digest(bake_job(job, "cpu")->info);
    for (int once = 0; once <= 1; once++) {
        remove(test_path("room.h5"));
        struct command *bake = command_wait(start_with_faulty_rank(job, SIGKILL, once));
        CHECK_STATUS(bake, 0);
        CHECK(times_said(bake, "rank 1 ended before it joined") == (once ? 1 : 2));
        CHECK_SAYS(bake, once ? "starting 3 ranks again" : "starting 1 rank again");
        CHECK(strcmp(info_digest(info_of(test_path("room.h5"))), digest) == 0);
    }
}

TEST(slow_farm, a_worker_frozen_before_it_joins_does_not_outlast_the_time_limit)
{
    struct command *bake = command_wait(start_with_faulty_rank(room_job("samples: 16"), SIGSTOP, false));
    CHECK_STATUS(bake, 75);
    CHECK(times_said(bake, "again") == 1 && info_number(info_of(test_path("room.h5")), "paths") == 0);
}

static struct command *start_endless_bake(const char *const *launcher, const char *archive)
{
    const char *words[32] = {0};
    size_t count = 0;
    for (; launcher[count]; count++)
        words[count] = launcher[count];
    const char *rest[] = {room_job("samples: 16777216"), "-o",  archive, "--device", "cpu",
                          "--checkpoint-every",          "0.2s"};
    memcpy(&words[count], rest, sizeof rest);
    struct command *bake = command_start(words);
    await_work_of(bake, archive, 1);
    return bake;
}

TEST(slow_farm, a_worker_that_thaws_is_taken_back)
{
    struct command *bake = start_endless_bake(WORDS(MPIRUN("2"), "bake"), test_path("room.h5"));
    pid_t worker = process_of_rank(bake, 1);
    kill(worker, SIGSTOP);
    command_await_text(bake, "has stopped answering");
    kill(worker, SIGCONT);
    command_await_text(bake, "answers again");
    command_signal(bake, SIGUSR2);
    CHECK_STATUS(command_wait(bake), 75);
}

TEST(slow_farm, a_frozen_worker_does_not_hold_a_plain_mpirun)
{
    struct command *bake = start_endless_bake(WORDS(MPIRUN("2"), "bake"), test_path("room.h5"));
    kill(process_of_rank(bake, 1), SIGSTOP);
    command_signal(bake, SIGUSR2);
    CHECK_STATUS(command_wait(bake), 75);
}

TEST(slow_farm, the_launcher_reports_a_killed_coordinator)
{
    struct command *bake = start_endless_bake(WORDS(LIGHTFARM, "bake", "--ranks", "2"), test_path("room.h5"));
    kill(process_of_rank(bake, 0), SIGKILL);
    CHECK_STATUS(command_wait(bake), 1);
    CHECK_SAYS(bake, "rank 0 was ended by a signal");
}

TEST(slow_farm, workers_leave_once_the_coordinator_is_gone)
{
    struct command *bake = start_endless_bake(WORDS(LIGHTFARM, "bake", "--ranks", "2"), test_path("room.h5"));
    pid_t coordinator = process_of_rank(bake, 0), worker = process_of_rank(bake, 1);
    kill(coordinator, SIGSTOP);
    while (kill(worker, 0) == 0 && clock_seconds() < bake->deadline)
        sleep_seconds(0.1);
    CHECK(kill(worker, 0) != 0);
    kill(coordinator, SIGCONT);
    command_signal(bake, SIGTERM);
    CHECK_STATUS(command_wait(bake), 75);
    CHECK_SAYS(bake, "the coordinator is gone");
}
