#include "coordinator/remote/supervisor.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

#include "common/clock.h"
#include "common/log.h"
#include "common/memory.h"
#include "common/process.h"

static const double poll_seconds = 0.02;

/* With O_CREAT, the file is a new one. */
static int open_in(const char *folder, const char *name, int flags)
{
    char *path = text_format("%s/%s", folder, name);
    if (flags & O_CREAT)
        unlink(path);
    int descriptor = open(path, O_RDWR | O_APPEND | O_CLOEXEC | flags, 0600);
    free(path);
    return descriptor;
}

static bool open_all(const char *folder, int flags, struct supervised *run)
{
    *run = (struct supervised){open_in(folder, "log", flags), open_in(folder, "status", flags),
                               open_in(folder, "stop", flags)};
    if (run->log >= 0 && run->status >= 0 && run->stop >= 0)
        return true;
    supervised_close(run);
    return false;
}

static int run_command(const char *const *words, const struct supervised *run)
{
    struct error error;
    pid_t process;
    if (!process_start(words, STDOUT_FILENO, &process, &error)) {
        log_line("error: %s", error.message);
        return error.fault;
    }
    int status;
    for (bool told = false; !process_has_ended(process, &status); sleep_seconds(poll_seconds))
        if (!told && supervised_was_stopped(run))
            told = kill(process, SIGTERM) == 0;
    return status;
}

/* sshd ends a session only when nothing holds its pipes, so all three standard streams are replaced. */
static _Noreturn void supervise(const char *const *words, const struct supervised *run, int locked_status)
{
    setsid();
    dup2(open("/dev/null", O_RDONLY | O_CLOEXEC), STDIN_FILENO);
    dup2(run->log, STDOUT_FILENO);
    dup2(run->log, STDERR_FILENO);
    _exit(ftruncate(locked_status, 1 + run_command(words, run)) != 0);
}

/* A lock belongs to an open file, so the supervisor's is opened apart from the one that the caller tests. */
bool supervised_start(const char *folder, const char *const *words, struct supervised *run, struct error *error)
{
    if (!open_all(folder, O_CREAT, run))
        return fail_system(error, "%s: cannot be written: %s", folder, strerror(errno));
    int locked_status = open_in(folder, "status", 0);
    pid_t supervisor = flock(locked_status, LOCK_EX) == 0 ? fork() : -1;
    if (supervisor == 0)
        supervise(words, run, locked_status);
    if (supervisor < 0)
        error_set(error, FAULT_SYSTEM, "cannot start the command: %s", strerror(errno));
    close(locked_status);
    return supervisor > 0;
}

bool supervised_open(const char *folder, struct supervised *run)
{
    return open_all(folder, 0, run);
}

bool supervised_is_running(const struct supervised *run)
{
    return flock(run->status, LOCK_SH | LOCK_NB) != 0 && errno == EWOULDBLOCK;
}

void supervised_stop(const struct supervised *run)
{
    if (ftruncate(run->stop, 1) != 0)
        log_line("warning: the command cannot be stopped: %s", strerror(errno));
}

bool supervised_was_stopped(const struct supervised *run)
{
    return lseek(run->stop, 0, SEEK_END) > 0;
}

int supervised_status(const struct supervised *run)
{
    off_t size = lseek(run->status, 0, SEEK_END);
    return size > 0 ? (int)size - 1 : -1;
}

bool supervised_log_has_room(const struct supervised *run)
{
    return (write(run->log, "\n", 1) == 1 && fdatasync(run->log) == 0) || (errno != ENOSPC && errno != EDQUOT);
}

void supervised_close(struct supervised *run)
{
    const int descriptors[] = {run->log, run->status, run->stop};
    for (size_t i = 0; i < COUNT_OF(descriptors); i++)
        if (descriptors[i] >= 0)
            close(descriptors[i]);
    *run = (struct supervised){-1, -1, -1};
}
