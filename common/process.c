#include "common/process.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/clock.h"
#include "common/signals.h"

static const double kill_delay_seconds = 5; /* from SIGTERM to SIGKILL */

char *own_program(struct error *error)
{
    char *path = realpath("/proc/self/exe", NULL);
    if (!path)
        error_set(error, FAULT_SYSTEM, "cannot find this program's own file: %s", strerror(errno));
    return path;
}

/* If exec succeeds, `error_pipe` is closed by it. Otherwise errno is written there. */
static _Noreturn void exec_child(const char *const *words, int output, int error_pipe)
{
    setsid();
    prctl(PR_SET_PDEATHSIG, SIGTERM);
    signals_unblock();
    dup2(open("/dev/null", O_RDONLY | O_CLOEXEC), STDIN_FILENO);
    dup2(output, STDOUT_FILENO);
    execvp(words[0], (char *const *)words);
    int reason = errno;
    _exit(write(error_pipe, &reason, sizeof reason) < 0);
}

bool process_start(const char *const *words, int output, pid_t *process, struct error *error)
{
    int error_pipe[2], reason = 0;
    if (pipe2(error_pipe, O_CLOEXEC) != 0)
        return fail_system(error, "cannot run %s: %s", words[0], strerror(errno));
    *process = fork();
    if (*process == 0)
        exec_child(words, output, error_pipe[1]);
    if (*process < 0)
        reason = errno;
    close(error_pipe[1]);
    if (read(error_pipe[0], &reason, sizeof reason) > 0)
        waitpid(*process, NULL, 0);
    close(error_pipe[0]);
    return !reason
           || fail_system(error, "cannot run %s: %s; is it installed and on the PATH?", words[0], strerror(reason));
}

bool process_has_ended(pid_t process, int *status)
{
    int raw = 0;
    bool ended = waitpid(process, &raw, WNOHANG) != 0;
    *status = WIFEXITED(raw) ? WEXITSTATUS(raw) : SIGNALLED + WTERMSIG(raw);
    return ended;
}

int process_end(pid_t process, double seconds)
{
    int status, next_signal = SIGTERM;
    for (double end = clock_seconds() + seconds; !process_has_ended(process, &status); sleep_seconds(0.005))
        if (clock_seconds() > end) {
            kill(process, next_signal);
            next_signal = SIGKILL;
            end = clock_seconds() + kill_delay_seconds;
        }
    return status;
}
