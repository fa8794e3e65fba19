#include "tests/support/command.h"

#include <fcntl.h>
#include <spawn.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/clock.h"
#include "common/file.h"

static const double usual_seconds = 300, poll_seconds = 0.004;

const char *test_text_from(const char *format, va_list values)
{
    char *text = NULL;
    REQUIRE(vasprintf(&text, format, values) >= 0);
    return test_keep(text, free);
}

const char *test_text(const char *format, ...)
{
    va_list values;
    va_start(values, format);
    const char *text = test_text_from(format, values);
    va_end(values);
    return text;
}

const char *test_write(const char *name, const char *text)
{
    struct error error;
    const char *path = test_path(name);
    REQUIRE(file_write(path, text, strlen(text), &error));
    return path;
}

static struct bytes read_or_abandon(const char *path)
{
    struct bytes bytes;
    struct error error;
    if (!CHECK_THAT(file_read(path, (size_t)1 << 32, &bytes, &error), "%s", error.message))
        test_abandon();
    return bytes;
}

struct bytes test_read(const char *path)
{
    struct bytes bytes = read_or_abandon(path);
    test_keep(bytes.data, free);
    return bytes;
}

bool test_exists(const char *path)
{
    return access(path, F_OK) == 0;
}

/* A launcher passes the signal on to its ranks, which killing it outright would leave behind. */
static void command_end(void *thing)
{
    struct command *command = thing;
    if (command->pid) {
        kill(command->pid, SIGTERM);
        kill(command->pid, SIGCONT);
        pid_t ended = 0;
        for (double end = clock_seconds() + 5; !ended && clock_seconds() < end; sleep_seconds(poll_seconds))
            ended = waitpid(command->pid, NULL, WNOHANG);
        if (!ended && kill(-command->pid, SIGKILL) == 0)
            waitpid(command->pid, NULL, 0);
    }
    free(command->out);
    free(command->err);
    free(command);
}

static bool spawn(struct command *command, const char *const *words)
{
    posix_spawn_file_actions_t files;
    posix_spawn_file_actions_init(&files);
    posix_spawn_file_actions_addopen(&files, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    posix_spawn_file_actions_addopen(&files, STDOUT_FILENO, command->out_path, O_WRONLY | O_CREAT | O_TRUNC, 0666);
    posix_spawn_file_actions_addopen(&files, STDERR_FILENO, command->err_path, O_WRONLY | O_CREAT | O_TRUNC, 0666);
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGMASK);
    bool spawned = posix_spawnp(&command->pid, words[0], &files, &attributes, (char *const *)words, environ) == 0;
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&files);
    return spawned;
}

struct command *command_start(const char *const *words)
{
    static unsigned started;
    setenv("OMPI_ALLOW_RUN_AS_ROOT", "1", false);
    setenv("OMPI_ALLOW_RUN_AS_ROOT_CONFIRM", "1", false);
    struct command *command = allocate(1, sizeof *command);
    command->out_path = test_path(test_text("command%u.out", ++started));
    command->err_path = test_path(test_text("command%u.err", started));
    command->deadline = clock_seconds() + usual_seconds;
    test_keep(command, command_end);
    if (!CHECK_THAT(spawn(command, words), "%s cannot be started", words[0]))
        test_abandon();
    return command;
}

static void look_at_output(struct command *command)
{
    free(command->out);
    free(command->err);
    command->out = command->err = NULL;
    command->out = (char *)read_or_abandon(command->out_path).data;
    command->err = (char *)read_or_abandon(command->err_path).data;
}

bool command_running(struct command *command)
{
    int status;
    if (command->pid && waitpid(command->pid, &status, WNOHANG) == command->pid) {
        command->pid = 0;
        command->status = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
        look_at_output(command);
    }
    return command->pid != 0;
}

static const char *ending(const char *text)
{
    enum { SHOWN = 1200 };
    return strlen(text) > SHOWN ? text + strlen(text) - SHOWN : text;
}

static void pause_for(struct command *command, const char *awaited)
{
    if (!command->pid || clock_seconds() > command->deadline) {
        look_at_output(command);
        CHECK_THAT(false, "waited in vain for %s, after:\n%s", awaited, ending(command->err));
        test_abandon();
    }
    sleep_seconds(poll_seconds);
    command_running(command);
}

struct command *command_wait(struct command *command)
{
    while (command_running(command))
        pause_for(command, "the command to end");
    return command;
}

void command_signal(const struct command *command, int signal)
{
    REQUIRE(command->pid && kill(command->pid, signal) == 0);
}

static bool says(const struct command *command, const char *text)
{
    return strstr(command->err, text) || strstr(command->out, text);
}

bool command_has_said(struct command *command, const char *text)
{
    look_at_output(command);
    return says(command, text);
}

void command_await_text(struct command *command, const char *text)
{
    while (!command_has_said(command, text))
        pause_for(command, text);
}

void command_await_file(struct command *command, const char *path)
{
    while (!test_exists(path))
        pause_for(command, path);
}

bool command_check_status(const struct command *command, int wanted, const char *file, int line)
{
    REQUIRE(!command->pid);
    return test_check(command->status == wanted, file, line, "the exit status is %d, not %d, after:\n%s",
                      command->status, wanted, ending(command->err));
}

bool command_check_says(const struct command *command, const char *text, const char *file, int line)
{
    return test_check(says(command, text), file, line, "\"%s\" is not in:\n%s%s", text, ending(command->out),
                      ending(command->err));
}
