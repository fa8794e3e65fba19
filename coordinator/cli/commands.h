/* The program's commands, each in a file of its name. */
#pragma once

#include "coordinator/bake/driver.h"
#include "coordinator/cli/arguments.h"
#include "coordinator/pipeline/saved_bake.h"

extern const struct cli_command bake_command, check_command, devices_command, export_command, info_command,
    measure_command, remote_command, render_command, submit_command, view_command;

/* The flags that `submit` passes on to `bake`, and their parser. The caller frees the job's list of overrides. */
extern const struct flag tracing_flags[];
bool read_tracing_flags(const struct arguments *arguments, struct bake_options *bake, struct farm_options *farm,
                        struct error *error);

/* Reads the operand and each --set. The caller frees the list of overrides. */
struct job_source read_job_source(const struct arguments *arguments);

/* Leaves the exposure alone if the flag was not given. */
bool read_exposure(const struct arguments *arguments, float *exposure, struct error *error);

/* Loads the operand and shows its --scenario, with a warning if the bake is not complete. */
bool load_result(const struct arguments *arguments, bool with_groups, struct saved_bake *bake, struct error *error);
