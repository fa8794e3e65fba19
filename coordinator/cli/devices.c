/* The `devices` command: lists the devices that could trace. */
#include "coordinator/cli/commands.h"

static int run(const struct arguments *arguments, struct error *error)
{
    (void)arguments, (void)error;
    worker_list_devices(stdout);
    return 0;
}

const struct cli_command devices_command = {"devices", NULL, "Lists the devices found, and why any is not usable",
                                            .run = run};
