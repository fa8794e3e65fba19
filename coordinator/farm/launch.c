/* Each rank runs under a shell that exits with 0 whatever becomes of it, so mpirun never ends the job over a lost
 * worker. Rank 0's shell prints its status instead, and whatever is left of the job is then cleared away. */
#include "coordinator/farm/launch.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "common/clock.h"
#include "common/memory.h"
#include "common/messages.h"
#include "common/signals.h"
#include "coordinator/farm/process.h"

#define COLUMNS_VARIABLE "LIGHTFARM_COLUMNS"
#define VERDICT "lightfarm: rank 0 left with status "

enum { MOST_RANKS = 1 << 16, SIGNALLED = 128, USUAL_COLUMNS = 80 };

/* A program that cannot be started at all does end the job, since the others would wait for it in MPI_Init. */
static const char guard[] = "trap '' INT TERM USR1 USR2; " GUARDED_VARIABLE "=1 \"$@\"; status=$?; "
                            "case $status in 126|127) exit $status;; esac; "
                            "if [ \"$OMPI_COMM_WORLD_RANK\" = 0 ]; then echo \"" VERDICT "$status\"; fi";

/* As variables, which the user's own outrank and which a version that does not know them ignores. */
static const char *const settings[][2] = {
    {"OMPI_MCA_orte_allowed_exit_without_sync", "1"},
    {"PRTE_MCA_prte_allowed_exit_without_sync", "1"},
    {"OMPI_MCA_orte_execute_quiet", "1"},
    {"OMPI_MCA_plm_rsh_agent", "ssh : rsh : false"}, /* it wants one even where there is no other host */
};

static const double parting_seconds = 1, clearing_seconds = 5, reminder_seconds = 0.5;

bool launch_is_done(void)
{
    return messages_launched_rank() >= 0;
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

static bool start_mpirun(const struct launch *launch, int output, pid_t *mpirun, struct error *error)
{
    char *program = own_program(error), ranks[16];
    if (!program)
        return false;
    snprintf(ranks, sizeof ranks, "%u", launch->ranks);
    const char *options[] = {"mpirun",     "--allow-run-as-root", "--bind-to", "none",
                             "--map-by",   "node:OVERSUBSCRIBE",  "-n",        ranks,
                             "--hostfile", launch->hostfile};
    const char *command[] = {"/bin/sh", "-c", guard, "lightfarm", program}, **words = NULL;
    size_t count = 0;
    for (size_t i = 0; i < COUNT_OF(options) - (launch->hostfile ? 0 : 2); i++)
        APPEND(words, count, options[i]);
    for (size_t i = 0; i < COUNT_OF(command); i++)
        APPEND(words, count, command[i]);
    for (char *const *argument = launch->arguments; *argument; argument++)
        APPEND(words, count, *argument);
    APPEND(words, count, NULL);

    set_variables();
    bool started = process_start(words, output, mpirun, error);
    free(words);
    free(program);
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
static int await_verdict(pid_t mpirun, FILE *output)
{
    int verdict = -1;
    setvbuf(output, NULL, _IONBF, 0);
    for (double next_reminder = 0; verdict < 0;) {
        if (signals_received() && clock_seconds() > next_reminder) {
            kill(mpirun, SIGUSR2);
            next_reminder = clock_seconds() + reminder_seconds;
        }
        if (poll(&(struct pollfd){.fd = fileno(output), .events = POLLIN}, 1, 50) > 0 && !relay_line(output, &verdict))
            break;
    }
    return verdict;
}

/* A frozen rank would keep mpirun for ever. */
static int clear_away(pid_t mpirun)
{
    int status = process_wait(mpirun, parting_seconds);
    for (int number = SIGTERM; status < 0; number = SIGKILL) {
        kill(mpirun, number);
        status = process_wait(mpirun, clearing_seconds);
    }
    return status;
}

static bool judge(int verdict, int mpirun_status, struct error *error)
{
    if (verdict < 0 && signals_received())
        return fail_system(error, "stopped while the ranks were starting; nothing has changed");
    if (verdict < 0)
        return fail_system(error, "mpirun ended with status %d before the bake did; the last checkpoint stands",
                           mpirun_status);
    if (verdict > SIGNALLED)
        return fail_system(error, "rank 0 was ended by a signal (%s); the last checkpoint stands",
                           strsignal(verdict - SIGNALLED));
    return true;
}

bool launch_ranks(const struct launch *launch, int *status, struct error *error)
{
    if (launch->ranks < 1 || launch->ranks > MOST_RANKS)
        return fail(error, "--ranks must be from 1 to %d", MOST_RANKS);
    if (launch->hostfile && access(launch->hostfile, R_OK) != 0)
        return fail(error, "%s: cannot read the host file: %s", launch->hostfile, strerror(errno));
    int ends[2];
    FILE *output = pipe2(ends, O_CLOEXEC) == 0 ? fdopen(ends[0], "r") : NULL;
    if (!output)
        return fail_system(error, "cannot make a pipe: %s", strerror(errno));

    pid_t mpirun;
    bool done = start_mpirun(launch, ends[1], &mpirun, error);
    close(ends[1]);
    if (done) {
        *status = await_verdict(mpirun, output);
        done = judge(*status, clear_away(mpirun), error);
    }
    fclose(output);
    return done;
}
