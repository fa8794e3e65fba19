/* The scripts are really run, with stand-ins for the batch systems' commands. tests/farm/slurm.sh uses Slurm itself. */
#include <string.h>
#include <sys/stat.h>

#include "tests/farm/rank_helpers.h"

static const char awkward_name[] = "it's $(touch x) `a` \"b\" \\ ;\r\n#SBATCH -N 9 %j.h5";

static void stand_in(const char *name, const char *body)
{
    REQUIRE(chmod(test_write(name, test_text("#!/bin/sh\n%s\n", body)), 0755) == 0);
}

#define WITH_STAND_INS "env", "-C", test_path(""), test_text("PATH=%s:%s", test_path(""), getenv("PATH"))

TEST(submit, asks_for_what_was_said)
{
    const char *job = room_job("");
    struct command *slurm = RUN(LIGHTFARM, "submit", job, "--nodes", "3", "--gpus", "4", "--time", "2h", "--partition",
                                "night", "--set", "seed=2", "--dry-run");
    CHECK_STATUS(slurm, 0);
    CHECK_SAYS(slurm, "#SBATCH --nodes=3\n");
    CHECK_SAYS(slurm, "#SBATCH --gres=gpu:4\n#SBATCH --time=120\n#SBATCH --partition=night\n");
    CHECK_SAYS(slurm, "--time-limit 6600s --ranks 12 --device gpu --set seed=2\n");
    struct command *pbs = RUN(LIGHTFARM, "submit", job, "--system", "pbs", "--nodes", "2", "--cores", "8", "--dry-run");
    CHECK_SAYS(pbs, "#PBS -l select=2:ncpus=8:mem=16384mb\n");
    CHECK_SAYS(pbs, "#PBS -l walltime=01:00:00\n");
    CHECK_SAYS(pbs, "--ranks 2 --hostfile \"$PBS_NODEFILE\"");
}

#define DRY_RUN(...) RUN(LIGHTFARM, "submit", room_job(""), "--dry-run", __VA_ARGS__)

TEST(submit, asks_for_memory_and_cores_and_no_more_gpus_than_were_named)
{
    CHECK_SAYS(DRY_RUN("--nodes", "2"), "#SBATCH --exclusive\n#SBATCH --mem=0\n");
    CHECK_SAYS(DRY_RUN("--memory", "1.5g"), "#SBATCH --exclusive\n#SBATCH --mem=1536M\n");
    struct command *gpus = DRY_RUN("--gpus", "2", "--gpu-type", "h100");
    CHECK_SAYS(gpus, "#SBATCH --cpus-per-task=8\n#SBATCH --mem=32768M\n#SBATCH --gres=gpu:h100:2\n");
    CHECK(!times_said(gpus, "exclusive"));
    CHECK_SAYS(DRY_RUN("--system", "pbs"), "select=1:ncpus=8:mem=16384mb\n#PBS -l place=scatter:excl\n");
    CHECK_SAYS(DRY_RUN("--system", "pbs", "--gpus", "1", "--memory", "1TB", "--constraint", "model=rome"),
               "select=1:ncpus=4:ngpus=1:mem=1048576mb:model=rome\n#PBS -l place=scatter\n");
}

TEST(submit, passes_directives_through_as_text)
{
    struct command *slurm = DRY_RUN("--qos", "high", "--constraint", "[a|b]&c", "--directive", "--mem-per-cpu=1G");
    CHECK_SAYS(slurm, "#SBATCH --qos=high\n#SBATCH --constraint=[a|b]&c\n");
    CHECK_SAYS(slurm, "#SBATCH --mem-per-cpu=1G\n\n");
    CHECK(!times_said(slurm, "--mem="));
    CHECK_SAYS(DRY_RUN("--system", "pbs", "--directive", "-m e", "--directive=-P film"), "#PBS -m e\n#PBS -P film\n\n");

    stand_in("sbatch", "exec bash \"$1\"");
    CHECK_STATUS(RUN(WITH_STAND_INS, LIGHTFARM, "submit", room_job("samples: 1"), "--device", "cpu", "--directive",
                     "--comment=\"$(touch x)\"; touch x"),
                 0);
    CHECK(!test_exists(test_path("x")));
}

TEST(submit, refuses_what_cannot_be_a_directive)
{
    const char *job = room_job("");
    static const char *const faulty[][2] = {
        {"--partition", "a\nb"}, {"--time", "10s"},        {"--qos", "a b"},           {"--constraint", "a\nb"},
        {"--gpu-type", "a:8"},   {"--memory", "64"},       {"--memory", "-1G"},        {"--directive", "-a\ntouch x"},
        {"--directive", "-a\r"}, {"--directive", "-a \\"}, {"--directive", "touch x"},
    };
    for (size_t i = 0; i < COUNT_OF(faulty); i++)
        CHECK_STATUS(DRY_RUN("--gpus", "1", faulty[i][0], faulty[i][1]), 2);
    CHECK_STATUS(DRY_RUN("--gpu-type", "h100"), 2);
    CHECK_STATUS(DRY_RUN("--system", "pbs", "--qos", "high"), 2);
    struct command *lacking = RUN("env", "PATH=/nonexistent", LIGHTFARM, "submit", job);
    CHECK_STATUS(lacking, 1);
    CHECK_SAYS(lacking, "cannot run sbatch");
}

TEST(submit, any_file_name_stays_a_file_name)
{
    stand_in("sbatch", "exec bash \"$1\"");
    CHECK_STATUS(
        RUN(WITH_STAND_INS, LIGHTFARM, "submit", room_job("samples: 16"), "-o", awkward_name, "--device", "cpu"), 0);
    CHECK(info_number(info_of(test_path(awkward_name)), "complete"));
    CHECK(!test_exists(test_path("x")));
}

/* `timeout` stands in for the wall time too. */
TEST(submit, queues_again_only_after_progress)
{
    const char *job = room_job("samples: 16"), *script = test_path("room.h5.pbs");
    stand_in("qsub", "echo \"queued $1\"");
    stand_in("timeout", "shift 3; \"$@\"; exit 75");
    CHECK_SAYS(RUN(WITH_STAND_INS, LIGHTFARM, "submit", job, "-o", "room.h5", "--system", "pbs", "--device", "cpu"),
               "queued");
    struct command *first = RUN(WITH_STAND_INS, "PBS_O_WORKDIR=/", "bash", script);
    CHECK_STATUS(first, 0);
    CHECK(strstr(first->out, "queued /") && strstr(first->out, "/room.h5.pbs"));
    struct command *second = RUN(WITH_STAND_INS, "PBS_O_WORKDIR=/", "bash", script);
    CHECK_STATUS(second, 1);
    CHECK(!strstr(second->out, "queued"));
}

/* The queue runs each job in the background, and its id is that of its process. */
static void stand_in_for_pbs(void)
{
    stand_in("qsub", "PBS_O_WORKDIR=. setsid bash \"$1\" > /dev/null 2>&1 &\necho $! >> jobs; echo $!.server");
    stand_in("qselect", "for id in $(cat jobs); do grep -qs pbs /proc/$id/cmdline && echo $id.server; done; true");
    stand_in("qdel", "kill -TERM -$1");
}

#define WAIT_FOR_PBS(job) \
    START(WITH_STAND_INS, LIGHTFARM, "submit", job, "-o", "room.h5", "--system", "pbs", "--device", "cpu", "--wait")

TEST(submit, waiting_follows_each_turn_and_gives_the_last_status)
{
    stand_in_for_pbs();
    stand_in("timeout", "shift 3; \"$@\"; echo a turn has ended; [ -e turned ] && exit 2; touch turned; exit 75");
    struct command *submit = command_wait(WAIT_FOR_PBS(room_job("samples: 16")));
    CHECK_STATUS(submit, 2);
    const char *first = strstr(submit->out, "a turn has ended");
    CHECK(first && strstr(first + 1, "a turn has ended"));
    CHECK(!test_exists(test_path("room.h5.ids")) && !test_exists(test_path("room.h5.status")));
}

TEST(submit, a_signal_while_waiting_cancels_the_job_which_saves)
{
    stand_in_for_pbs();
    struct command *submit = WAIT_FOR_PBS(room_job("samples: 16777216"));
    command_await_text(submit, "tracing");
    command_signal(submit, SIGINT);
    CHECK_STATUS(command_wait(submit), 75);
    CHECK(!info_number(info_of(test_path("room.h5")), "complete"));
}

TEST(submit, a_cancel_that_the_scheduler_missed_is_sent_again)
{
    stand_in_for_pbs();
    stand_in("qdel", "mkdir missed 2> /dev/null && exit 1; kill -TERM -$1");
    struct command *submit = WAIT_FOR_PBS(room_job("samples: 16777216"));
    command_await_text(submit, "tracing");
    command_signal(submit, SIGINT);
    CHECK_STATUS(command_wait(submit), 75);
}

TEST(submit, a_second_wait_does_not_take_over_the_files_of_a_queued_job)
{
    stand_in("qsub", "echo 41.server");
    stand_in("qselect", "echo 41.server");
    const char *job = room_job("");
    struct command *first = WAIT_FOR_PBS(job);
    command_await_text(first, "queued as job 41");
    command_signal(first, SIGKILL);
    command_wait(first);
    stand_in("qsub", "exit 1");
    for (int i = 0; i < 2; i++)
        CHECK_SAYS(command_wait(WAIT_FOR_PBS(job)), "`qdel 41`");
    stand_in("qselect", "");
    CHECK_SAYS(command_wait(WAIT_FOR_PBS(job)), "qsub refused");
}
