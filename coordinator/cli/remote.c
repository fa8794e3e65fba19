/* The `remote` command, which the editors' add-ons run through ssh. */
#include <signal.h>
#include <unistd.h>

#include "coordinator/cli/commands.h"
#include "coordinator/remote/session.h"

static const struct flag flags[] = {{0}};

static int run(const struct arguments *arguments, struct error *error)
{
    (void)arguments;
    signal(SIGPIPE, SIG_IGN); /* A lost connection then fails a write, and the session cleans up. */
    if (isatty(STDIN_FILENO) || isatty(STDOUT_FILENO))
        error_set(error, FAULT_INPUT, "`remote` is run by an editor's add-on, and not from a terminal");
    else if (remote_session(error))
        return 0;
    return error->fault;
}

const struct cli_command remote_command = {"remote", NULL, "Serves an editor's add-on, which runs it through ssh",
                                           flags, .run = run};
