/* The scripts are really run, with stand-ins for the batch systems' commands. tests/farm/slurm.sh uses Slurm itself. */
#include <string.h>
#include <sys/stat.h>

#include "tests/farm/crowd.h"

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
    CHECK_SAYS(pbs, "#PBS -l select=2:ncpus=8\n");
    CHECK_SAYS(pbs, "#PBS -l walltime=01:00:00\n");
    CHECK_SAYS(pbs, "--ranks 2 --hostfile \"$PBS_NODEFILE\"");
}

TEST(submit, refuses_what_cannot_be_a_directive)
{
    const char *job = room_job("");
    CHECK_STATUS(RUN(LIGHTFARM, "submit", job, "--partition", "a\nb", "--dry-run"), 2);
    CHECK_STATUS(RUN(LIGHTFARM, "submit", job, "--time", "10s", "--dry-run"), 2);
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
