/* Each rank runs under a shell that always exits with 0, so that mpirun never ends the job because a worker died.
 * The shell prints the rank's exit status instead. Once rank 0's is known, the rest of the job is killed. */
#include "coordinator/farm/attempt.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "common/clock.h"
#include "common/launcher.h"
#include "common/memory.h"
#include "common/process.h"
#include "common/signals.h"

#define ENDED_LINE "lightfarm: rank and exit status: "

/* The script's $1 is the seconds used so far. A program that cannot be started at all does end the job. */
static const char rank_wrapper[] =
    "trap '' INT TERM USR1 USR2; export " SECONDS_USED_VARIABLE "=$1; shift; " GUARDED_VARIABLE "=1 \"$@\"; status=$?; "
    "case $status in 126|127) exit $status;; esac; "
    "echo \"" ENDED_LINE "$OMPI_COMM_WORLD_RANK $status\"";

static const double exit_seconds = 1, reminder_seconds = 0.5;

/* Ranks get this long to join, however short the time limit is. */
static const double starting_seconds = 5;

/* A worker may have joined just before it died. If so, rank 0 reports the join within this time. */
static const double grace_seconds = 2;

static bool start_mpirun(const struct attempt *attempt, const char *hostfile, int output, pid_t *mpirun,
                         struct error *error)
{
    char ranks[16], used[32];
    snprintf(used, sizeof used, "%f", clock_seconds() - attempt->launch->start);
    snprintf(ranks, sizeof ranks, "%u", attempt->ranks);
    const char *options[] = {MPIRUN_WORDS, "-n", ranks, "--hostfile", hostfile};
    const char *command[] = {"/bin/sh", "-c", rank_wrapper, "lightfarm", used, attempt->program}, **words = NULL;
    size_t count = 0;
    for (size_t i = 0; i < COUNT_OF(options) - (attempt->hosts.count ? 0 : 2); i++)
        APPEND(words, count, options[i]);
    for (size_t i = 0; i < COUNT_OF(command); i++)
        APPEND(words, count, command[i]);
    for (char *const *argument = attempt->launch->arguments; *argument; argument++)
        APPEND(words, count, *argument);
    APPEND(words, count, NULL);
    bool started = process_start(words, output, mpirun, error);
    free(words);
    return started;
}

static void note_ended_rank(const char *numbers, struct attempt_result *result)
{
    char *status;
    int rank = (int)strtol(numbers, &status, 10);
    if (rank == 0)
        result->exit_status = (int)strtol(status, NULL, 10);
    else if (!result->joined && !result->lost_rank)
        result->lost_rank = rank;
}

/* Forwards one line of the ranks' output, unless it is meant for the launcher. Returns false at the end of the
 * output. */
static bool relay_line(FILE *output, struct attempt_result *result)
{
    char line[4096];
    if (!fgets(line, sizeof line, output))
        return false;
    if (strncmp(line, ENDED_LINE, strlen(ENDED_LINE)) == 0)
        note_ended_rank(line + strlen(ENDED_LINE), result);
    else if (strcmp(line, JOINING_LINE "\n") == 0)
        result->joining = true;
    else if (strcmp(line, JOINED_LINE "\n") == 0)
        result->joined = true;
    else
        fputs(line, stdout);
    fflush(stdout);
    return true;
}

/* Returns the time at which to give up on ranks that have not joined. MPI_Init would wait for ever for a dead or
 * frozen rank. */
static double joining_deadline(const struct attempt *attempt, const struct attempt_result *result)
{
    double now = clock_seconds(), time_limit = attempt->launch->deadline;
    if (!result->joining)
        return INFINITY;
    if (result->lost_rank)
        return now + grace_seconds;
    return fmin(now + attempt->join_timeout, time_limit ? fmax(time_limit, now + starting_seconds) : INFINITY);
}

/* SIGUSR2 is the one signal that mpirun passes on unharmed. It is repeated, since ranks that are starting miss it. */
static void follow_ranks(const struct attempt *attempt, pid_t mpirun, FILE *output, struct attempt_result *result)
{
    setvbuf(output, NULL, _IONBF, 0);
    for (double next_reminder = 0, give_up = INFINITY; result->exit_status < 0 && !result->abandoned;) {
        if (signals_received() && clock_seconds() > next_reminder) {
            kill(mpirun, SIGUSR2);
            next_reminder = clock_seconds() + reminder_seconds;
        }
        bool has_line = poll(&(struct pollfd){.fd = fileno(output), .events = POLLIN}, 1, 50) > 0;
        if (has_line && !relay_line(output, result))
            break;
        give_up = fmin(give_up, joining_deadline(attempt, result));
        result->abandoned = !has_line && !result->joined && clock_seconds() > give_up;
    }
}

bool attempt_run(const struct attempt *attempt, struct attempt_result *result, struct error *error)
{
    *result = (struct attempt_result){.exit_status = -1};
    int ends[2], file;
    FILE *output = pipe2(ends, O_CLOEXEC) == 0 ? fdopen(ends[0], "r") : NULL;
    if (!output)
        return fail_system(error, "cannot make a pipe: %s", strerror(errno));
    char *hostfile = hosts_file(attempt->hosts.lines, attempt->hosts.count, &file);
    pid_t mpirun;
    bool started = start_mpirun(attempt, hostfile, ends[1], &mpirun, error);
    close(ends[1]);
    if (started) {
        follow_ranks(attempt, mpirun, output, result);
        /* A frozen rank would keep mpirun running for ever. */
        result->mpirun_status = process_end(mpirun, result->abandoned ? 0 : exit_seconds);
    }
    fclose(output);
    close(file);
    free(hostfile);
    return started;
}
