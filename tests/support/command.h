/* Runs programs, the real one above all. All that these return lasts until the test ends, and no process outlives it.
 *
 *     struct command *info = RUN(LIGHTFARM, "info", archive);
 *     CHECK_STATUS(info, 0);
 *     struct command *bake = START(MPIRUN("3"), "bake", job);
 *     command_await_text(bake, "tracing");
 *     command_signal(bake, SIGUSR2);
 *     CHECK_STATUS(command_wait(bake), 75); */
#pragma once

#include <signal.h>
#include <stdarg.h>
#include <sys/types.h>

#include "common/memory.h"
#include "tests/support/test.h"

struct command {
    pid_t pid;       /* 0 once it has ended */
    int status;      /* then: its exit status, or 128 plus the signal that ended it */
    char *out, *err; /* what it had printed when it was last looked at */
    double deadline; /* by clock_seconds; waiting past it fails the test. Five minutes from the start unless changed */
    const char *out_path, *err_path;
};

#define LIGHTFARM test_build_path("lightfarm")

/* Open MPI has leaks of its own, in modules that it unloads. */
#define MPIRUN(ranks) \
    "mpirun", "-x", "LSAN_OPTIONS=detect_leaks=0", "--oversubscribe", "--mca", "plm", "isolated", "-n", ranks, LIGHTFARM

#define WORDS(...) ((const char *const[]){__VA_ARGS__, NULL})
#define START(...) command_start(WORDS(__VA_ARGS__))
#define RUN(...) command_wait(START(__VA_ARGS__))

#define CHECK_STATUS(command, wanted) command_check_status(command, wanted, __FILE__, __LINE__)
#define CHECK_SAYS(command, text) command_check_says(command, text, __FILE__, __LINE__)

/* The first word is looked for on PATH. "env", "NAME=VALUE", ... sets variables. */
struct command *command_start(const char *const *words);
struct command *command_wait(struct command *command);
bool command_running(struct command *command);
bool command_has_said(struct command *command, const char *text); /* on either stream */
void command_signal(const struct command *command, int signal);

/* Each ends the test if the command ends first. */
void command_await_text(struct command *command, const char *text);
void command_await_file(struct command *command, const char *path);

bool command_check_status(const struct command *command, int wanted, const char *file, int line);
bool command_check_says(const struct command *command, const char *text, const char *file,
                        int line); /* either stream */

/* Files and texts for commands. Writing takes a name in the test's folder, and returns the path. */
const char *test_text(const char *format, ...) PRINTF_LIKE(1);
const char *test_text_from(const char *format, va_list values) __attribute__((format(printf, 1, 0)));
const char *test_write(const char *name, const char *text);
struct bytes test_read(const char *path);
bool test_exists(const char *path);
