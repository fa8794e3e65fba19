/* The `submit` command: reads its flags and checks the job before it is queued. */
#include "coordinator/farm/submit.h"
#include "coordinator/cli/commands.h"

static const struct flag flags[] = {
    {"--output", "ARCHIVE", "Where the bake is kept (default: beside the job, ending in .h5)"},
    {"--system", "slurm|pbs", "The batch system (default: slurm)"}, /* as in enum batch_system */
    {"--nodes", "N", "How many (default: 1)"},
    {"--gpus", "N", "On each node (default: none)"},
    {"--gpu-type", "NAME", "Slurm's name for the GPUs that are wanted, such as h100"},
    {"--cores", "N", "On each node (default: 4 for each GPU, or with no GPUs the whole node)"},
    {"--memory", "SIZE", "On each node, as in 64G (default: goes by the GPUs and cores)"},
    {"--time", "TIME", "Of each turn in the queue (default: 1h)"},
    {"--partition", "NAME", "Slurm's partition, or PBS's queue"},
    {"--account", "NAME", "What the time is charged to"},
    {"--qos", "NAME", "Slurm's quality of service"},
    {"--constraint", "TEXT", "Slurm's node features, or more resources for PBS's chunks, as in model=rome"},
    {"--directive", "TEXT", "Any other option of sbatch or qsub, as in --mail-type=END; may be repeated"},
    {"--wait", NULL, "Prints the bake's output until it ends, and exits as it did; Ctrl-C cancels it"},
    {"--dry-run", NULL, "Prints the script instead"},
    {0},
};

static bool read_flags(const struct arguments *arguments, struct submission *submission, struct error *error)
{
    submission->partition = flag_value(arguments, "--partition");
    submission->account = flag_value(arguments, "--account");
    submission->qos = flag_value(arguments, "--qos");
    submission->constraint = flag_value(arguments, "--constraint");
    submission->gpu_type = flag_value(arguments, "--gpu-type");
    submission->directives = flag_values(arguments, "--directive", &submission->directive_count);
    submission->wait = flag_value(arguments, "--wait");
    submission->dry_run = flag_value(arguments, "--dry-run");
    return flag_choice(arguments, "--system", &submission->system, error)
           && flag_count(arguments, "--nodes", 1, UINT16_MAX, &submission->nodes, error)
           && flag_count(arguments, "--gpus", 0, UINT8_MAX, &submission->gpus, error)
           && flag_count(arguments, "--cores", 1, UINT16_MAX, &submission->cores, error)
           && flag_mebibytes(arguments, "--memory", &submission->mebibytes, error)
           && flag_duration(arguments, "--time", &submission->wall_seconds, error);
}

/* Returns the arguments to pass on to `bake`, ending with NULL. The caller owns the list. */
static const char **words_for_bake(const struct arguments *arguments)
{
    const char **words = allocate(2 * arguments->flag_count + 1, sizeof *words), **word = words;
    for (const struct given_flag *given = arguments->flags; given < arguments->flags + arguments->flag_count; given++) {
        for (const struct flag *flag = tracing_flags; flag->name; flag++) {
            if (given->flag != flag)
                continue;
            *word++ = flag->name;
            if (flag->value)
                *word++ = given->value;
        }
    }
    return words;
}

/* A mistake should show now, not after hours in the queue. */
static bool check_bake(const struct arguments *arguments, struct error *error)
{
    struct bake_options options;
    struct farm_options farm;
    struct job job = {0};
    bool sound = read_tracing_flags(arguments, &options, &farm, error)
                 && job_load(options.job.path, options.job.overrides, options.job.override_count, &job, error);
    job_free(&job);
    free((void *)options.job.overrides);
    return sound;
}

static int run(const struct arguments *arguments, struct error *error)
{
    char *archive = output_path(arguments, ".h5");
    const char **words = words_for_bake(arguments);
    struct submission submission = {.job = arguments->operand, .archive = archive, .bake_arguments = (char **)words};
    int status = 0;
    if (!read_flags(arguments, &submission, error) || !check_bake(arguments, error)
        || !submit_bake(&submission, &status, error))
        status = error->fault;
    free((void *)submission.directives);
    free(words);
    free(archive);
    return status;
}

const struct cli_command submit_command = {
    "submit", "JOB", "Writes a batch script and hands it to Slurm or PBS", flags, tracing_flags, run,
};
