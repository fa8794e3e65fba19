#include "coordinator/farm/launch.h"

#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sysexits.h>
#include <unistd.h>

#include "common/clock.h"
#include "common/launcher.h"
#include "common/log.h"
#include "common/memory.h"
#include "common/process.h"
#include "common/signals.h"
#include "coordinator/farm/attempt.h"

#define COLUMNS_VARIABLE "LIGHTFARM_COLUMNS"

enum { USUAL_COLUMNS = 80 };

/* These are set as environment variables, so that the user's own take precedence and other versions of Open MPI
 * ignore them. */
static const char *const settings[][2] = {
    {"OMPI_MCA_orte_allowed_exit_without_sync", "1"},
    {"PRTE_MCA_prte_allowed_exit_without_sync", "1"},
    {"OMPI_MCA_mpi_ft_enable", "1"}, /* otherwise a closed socket is fatal in version 5 */
    {"OMPI_MCA_orte_execute_quiet", "1"},
    {"OMPI_MCA_plm_rsh_agent", "ssh : rsh : false"}, /* it wants one even where there is no other host */
};

/* How long the ranks get to join. The second is for clusters that are merely slow to start. */
static const double first_join_timeout = 30, later_join_timeout = 120;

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

double launch_seconds_used(void)
{
    const char *passed_on = getenv(SECONDS_USED_VARIABLE);
    return passed_on ? strtod(passed_on, NULL) : 0;
}

void launch_report_joining(bool joined)
{
    if (launcher_rank() != 0 || !getenv(GUARDED_VARIABLE))
        return;
    puts(joined ? JOINED_LINE : JOINING_LINE);
    fflush(stdout);
}

static void set_variables(void)
{
    for (size_t i = 0; i < COUNT_OF(settings); i++)
        setenv(settings[i][0], settings[i][1], false);
    char columns[16];
    snprintf(columns, sizeof columns, "%u", launch_terminal_columns());
    setenv(COLUMNS_VARIABLE, columns, true);
}

static bool is_out_of_time(const struct launch_options *launch)
{
    return launch->deadline && clock_seconds() > launch->deadline;
}

/* Drops unreachable hosts, and returns true if some but not all were. The others keep their number of ranks each. */
static bool drop_lost_hosts(struct attempt *attempt)
{
    size_t before = attempt->hosts.count;
    hosts_drop_unreachable(&attempt->hosts, attempt->program);
    size_t left = attempt->hosts.count;
    if (left >= before || !left)
        return false;
    attempt->ranks = (attempt->ranks * left + before - 1) / before;
    log_line("going on with %zu of %zu hosts", left, before);
    return true;
}

/* The first failure to join may be chance. After that the ranks are halved each time, down to one, which needs no
 * MPI. If MPI itself reports a fault twice, there is no further attempt. */
static bool prepare_to_join_again(struct attempt *attempt, const struct attempt_result *result)
{
    bool first = attempt->join_timeout == first_join_timeout, had_hosts = attempt->hosts.count;
    if (attempt->ranks == 1 || !(first || result->abandoned))
        return false;
    if (result->lost_rank)
        log_line("warning: rank %d ended before it joined the others", result->lost_rank);
    else
        log_line("warning: the ranks did not all join");
    if (is_out_of_time(attempt->launch))
        attempt->ranks = 1; /* It will only prepare and save. */
    else if (!drop_lost_hosts(attempt) && !first)
        attempt->ranks /= 2;
    if (had_hosts && !attempt->hosts.count)
        return false;
    attempt->join_timeout = later_join_timeout;
    log_line("starting %u rank%s again", attempt->ranks, attempt->ranks == 1 ? "" : "s");
    return true;
}

/* Returns whether another attempt may do better, and if so prepares it. */
static bool prepare_another(struct attempt *attempt, const struct attempt_result *result)
{
    if (signals_received())
        return false;
    if (result->joining && !result->joined)
        return prepare_to_join_again(attempt, result);
    bool cut_short =
        result->exit_status < 0 || result->exit_status == EX_TEMPFAIL; /* mpirun lets rank 0 save, briefly */
    return cut_short && !is_out_of_time(attempt->launch) && drop_lost_hosts(attempt);
}

static bool check_result(const struct attempt_result *result, struct error *error)
{
    if (result->exit_status < 0 && signals_received())
        return fail_system(error, "stopped while the ranks were starting; nothing has changed");
    if (result->exit_status < 0)
        return fail_system(error, "mpirun ended with status %d before the bake did; the last checkpoint stands",
                           result->mpirun_status);
    if (result->exit_status > SIGNALLED)
        return fail_system(error, "rank 0 was ended by a signal (%s); the last checkpoint stands",
                           strsignal(result->exit_status - SIGNALLED));
    return true;
}

bool launch_ranks(const struct launch_options *launch, int *status, struct error *error)
{
    struct attempt attempt = {launch, own_program(error), .ranks = launch->ranks, .join_timeout = first_join_timeout};
    struct attempt_result result = {0};
    bool done = attempt.program && (!launch->hostfile || hosts_read(launch->hostfile, &attempt.hosts, error));
    set_variables();
    while (done && (done = attempt_run(&attempt, &result, error)) && prepare_another(&attempt, &result))
        continue;
    *status = result.exit_status;
    hosts_free(&attempt.hosts);
    free(attempt.program);
    return done && check_result(&result, error);
}
