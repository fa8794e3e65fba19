/* The program's entry point: finds the command, runs it, and prints any error. */
#include <errno.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

#include "common/clock.h"
#include "common/version.h"
#include "coordinator/cli/commands.h"

static const struct cli_command *const commands[] = {
    &bake_command, &export_command, &render_command, &view_command,   &measure_command,
    &info_command, &check_command,  &submit_command, &remote_command, &devices_command};

static void print_help(FILE *out)
{
    fputs("Usage: lightfarm COMMAND [ARGUMENTS]\n\nBakes lightmaps, on one machine or a cluster.\n\n", out);
    for (size_t i = 0; i < COUNT_OF(commands); i++)
        fprintf(out, "  %-8s%-9s %s\n", commands[i]->name, commands[i]->operand ? commands[i]->operand : "",
                commands[i]->purpose);
    fputs("\n`lightfarm COMMAND --help` lists a command's flags; `lightfarm --version` names the build.\n"
          "Exit status: 0 complete, 75 stopped early and saved, 2 bad usage or input, 1 any other failure.\n",
          out);
}

static const struct cli_command *find_command(const char *name)
{
    for (size_t i = 0; name && i < COUNT_OF(commands); i++)
        if (strcmp(commands[i]->name, name) == 0)
            return commands[i];
    return NULL;
}

static int run_without_command(char *const *words, struct error *error)
{
    if (!words[0]) {
        print_help(stderr);
        return FAULT_INPUT;
    }
    if (strcmp(words[0], "--version") == 0)
        printf("lightfarm %s\n", build_name);
    else if (strcmp(words[0], "help") == 0 && find_command(words[1]))
        command_print_help(find_command(words[1]), stdout);
    else if (strcmp(words[0], "help") == 0 || strcmp(words[0], "--help") == 0 || strcmp(words[0], "-h") == 0)
        print_help(stdout);
    else
        error_set(error, FAULT_INPUT, "there is no command '%s'; `lightfarm --help` lists them", words[0]);
    return error->fault;
}

static int run(struct arguments *arguments, struct error *error)
{
    const struct cli_command *command = find_command(arguments->words[0]);
    if (!command)
        return run_without_command(arguments->words, error);
    if (!arguments_parse(arguments, command, error))
        return error->fault;
    if (!arguments->wants_help)
        return command->run(arguments, error);
    command_print_help(command, stdout);
    return 0;
}

static void end_without_memory(void)
{
    _exit(FAULT_SYSTEM);
}

int main(int argc, char **argv)
{
    struct arguments arguments = {.words = argv + (argc > 0), .start = clock_seconds()};
    memory_on_exhaustion(end_without_memory);
    signal(SIGXFSZ, SIG_IGN); /* A file that outgrows its limit then fails as on a full disk. */

    struct error error = {0};
    if (argc == 2 + COMPILER_WORDS && strcmp(argv[1], COMPILER_COMMAND) == 0)
        return worker_compile_kernels(argv + 2, &error) ? 0 : error.fault; /* The parent tries again, and reports. */
    int status = run(&arguments, &error);
    free(arguments.flags);
    if (fflush(stdout) != 0 && status == 0) {
        error_set(&error, FAULT_SYSTEM, "standard output cannot be written: %s", strerror(errno));
        status = FAULT_SYSTEM;
    }
    /* Every rank finds the same fault in the command line, and one is enough to say it. */
    if (status == FAULT_INPUT && find_command(arguments.words[0]) == &bake_command && farm_rank() != 0)
        return 0;
    if (status && error.fault)
        log_line("error: %s", error.message);
    return status;
}
