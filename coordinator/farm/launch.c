/* Each rank runs under a shell that exits with 0 whatever becomes of it, so mpirun never ends the job over a lost
 * worker. Rank 0's shell prints its status instead, and whatever is left of the job is then cleared away. */
#include "coordinator/farm/launch.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sysexits.h>
#include <unistd.h>

#include "common/clock.h"
#include "common/launcher.h"
#include "common/log.h"
#include "common/memory.h"
#include "common/signals.h"
#include "coordinator/farm/hosts.h"
#include "coordinator/farm/process.h"

#define COLUMNS_VARIABLE "LIGHTFARM_COLUMNS"
#define VERDICT "lightfarm: rank 0 left with status "

enum { USUAL_COLUMNS = 80 };

/* A program that cannot be started at all does end the job, since the others would wait for it in MPI_Init. */
static const char guard[] = "trap '' INT TERM USR1 USR2; " GUARDED_VARIABLE "=1 \"$@\"; status=$?; "
                            "case $status in 126|127) exit $status;; esac; "
                            "if [ \"$OMPI_COMM_WORLD_RANK\" = 0 ]; then echo \"" VERDICT "$status\"; fi";

/* As variables, which the user's own outrank and which a version that does not know them ignores. */
static const char *const settings[][2] = {
    {"OMPI_MCA_orte_allowed_exit_without_sync", "1"},
    {"PRTE_MCA_prte_allowed_exit_without_sync", "1"},
    {"OMPI_MCA_mpi_ft_enable", "1"}, /* or in version 5 a closed socket is fatal */
    {"OMPI_MCA_orte_execute_quiet", "1"},
    {"OMPI_MCA_plm_rsh_agent", "ssh : rsh : false"}, /* it wants one even where there is no other host */
};

static const double parting_seconds = 1, starting_seconds = 5, reminder_seconds = 0.5;

/* One run of mpirun. */
struct attempt {
    const struct launch *launch;
    char *program;      /* owned */
    struct hosts hosts; /* none: mpirun's own choice */
    unsigned ranks;
    double deadline;            /* 0 where rank 0 keeps its own */
    int verdict, mpirun_status; /* the former -1 if rank 0 gave none */
};

bool launch_is_done(void)
{
    return launcher_rank() >= 0;
}

unsigned launch_terminal_columns(void)
{
    const char *passed_on = getenv(COLUMNS_VARIABLE);
    struct winsize window;
    if (ioctl(STDERR_FILENO, TIOCGWINSZ, &window) == 0)
        return window.ws_col ? window.ws_col : USUAL_COLUMNS;
    return passed_on ? strtoul(passed_on, NULL, 10) : 0;
}

static void set_variables(void)
{
    for (size_t i = 0; i < COUNT_OF(settings); i++)
        setenv(settings[i][0], settings[i][1], false);
    char columns[16];
    snprintf(columns, sizeof columns, "%u", launch_terminal_columns());
    setenv(COLUMNS_VARIABLE, columns, true);
}

static bool start_mpirun(const struct attempt *attempt, const char *hostfile, int output, pid_t *mpirun,
                         struct error *error)
{
    char ranks[16];
    snprintf(ranks, sizeof ranks, "%u", attempt->ranks);
    const char *options[] = {MPIRUN_WORDS, "-n", ranks, "--hostfile", hostfile};
    const char *command[] = {"/bin/sh", "-c", guard, "lightfarm", attempt->program}, **words = NULL;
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

/* Passes on one line of the ranks' output, unless it is the verdict. False at the end. */
static bool relay_line(FILE *output, int *verdict)
{
    char line[4096];
    if (!fgets(line, sizeof line, output))
        return false;
    if (strncmp(line, VERDICT, strlen(VERDICT)) == 0)
        *verdict = (int)strtol(line + strlen(VERDICT), NULL, 10);
    else
        fputs(line, stdout);
    fflush(stdout);
    return true;
}

/* Rank 0's status, or -1 if mpirun ends without it. SIGUSR2 is the one signal that mpirun passes on unharmed. It is
 * repeated, since ranks that are still starting miss it. */
static int await_verdict(const struct attempt *attempt, pid_t mpirun, FILE *output)
{
    int verdict = -1;
    double started = clock_seconds() + starting_seconds;
    setvbuf(output, NULL, _IONBF, 0);
    for (double next_reminder = 0; verdict < 0;) {
        bool stop = signals_received() || (attempt->deadline && clock_seconds() > fmax(attempt->deadline, started));
        if (stop && clock_seconds() > next_reminder) {
            kill(mpirun, SIGUSR2);
            next_reminder = clock_seconds() + reminder_seconds;
        }
        if (poll(&(struct pollfd){.fd = fileno(output), .events = POLLIN}, 1, 50) > 0 && !relay_line(output, &verdict))
            break;
    }
    return verdict;
}

static bool make_attempt(struct attempt *attempt, struct error *error)
{
    int ends[2], file;
    FILE *output = pipe2(ends, O_CLOEXEC) == 0 ? fdopen(ends[0], "r") : NULL;
    if (!output)
        return fail_system(error, "cannot make a pipe: %s", strerror(errno));
    char *hostfile = hosts_file(attempt->hosts.lines, attempt->hosts.count, &file);
    pid_t mpirun;
    bool started = start_mpirun(attempt, hostfile, ends[1], &mpirun, error);
    close(ends[1]);
    if (started) {
        attempt->verdict = await_verdict(attempt, mpirun, output);
        attempt->mpirun_status = process_end(mpirun, parting_seconds); /* a frozen rank would keep it for ever */
    }
    fclose(output);
    close(file);
    free(hostfile);
    return started;
}

/* Whether it ended for the loss of some hosts; if so the next is made ready, with as many ranks to a host. */
static bool prepare_another(struct attempt *attempt)
{
    size_t before = attempt->hosts.count;
    bool out_of_time = attempt->launch->deadline && clock_seconds() > attempt->launch->deadline;
    bool cut_short = attempt->verdict < 0 || attempt->verdict == EX_TEMPFAIL; /* mpirun lets rank 0 save, briefly */
    if (!cut_short || out_of_time || signals_received())
        return false;
    hosts_call_roll(&attempt->hosts, attempt->program);
    size_t left = attempt->hosts.count;
    if (left == before || !left)
        return false;
    attempt->ranks = (attempt->ranks * left + before - 1) / before;
    attempt->deadline = attempt->launch->deadline;
    log_line("going on with %zu of %zu hosts", left, before);
    return true;
}

static bool judge(const struct attempt *attempt, struct error *error)
{
    if (attempt->verdict < 0 && signals_received())
        return fail_system(error, "stopped while the ranks were starting; nothing has changed");
    if (attempt->verdict < 0)
        return fail_system(error, "mpirun ended with status %d before the bake did; the last checkpoint stands",
                           attempt->mpirun_status);
    if (attempt->verdict > SIGNALLED)
        return fail_system(error, "rank 0 was ended by a signal (%s); the last checkpoint stands",
                           strsignal(attempt->verdict - SIGNALLED));
    return true;
}

bool launch_ranks(const struct launch *launch, int *status, struct error *error)
{
    struct attempt attempt = {launch, own_program(error), .ranks = launch->ranks};
    bool done = attempt.program && (!launch->hostfile || hosts_read(launch->hostfile, &attempt.hosts, error));
    set_variables();
    while (done && (done = make_attempt(&attempt, error)) && prepare_another(&attempt))
        continue;
    *status = attempt.verdict;
    hosts_free(&attempt.hosts);
    free(attempt.program);
    return done && judge(&attempt, error);
}
