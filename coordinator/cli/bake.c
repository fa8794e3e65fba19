/* The `bake` command: reads its flags, and then launches the ranks or runs as one of them. */
#include <float.h>
#include <pthread.h>
#include <signal.h>
#include <unistd.h>

#include "common/clock.h"
#include "common/signals.h"
#include "coordinator/bake/progress_bar.h"
#include "coordinator/cli/commands.h"
#include "coordinator/farm/launch.h"

enum { MOST_THREADS = 4096, MOST_RANKS = 1 << 20 };

const struct flag tracing_flags[] = {
    {"--set", "KEY=VALUE", "Overrides a job key, as in environment.intensity=2; may be repeated"},
    /* In the order of enum device_choice. */
    {"--device", "auto|cpu|gpu|opencl", "auto takes a GPU if there is one; opencl takes any OpenCL device"},
    {"--threads", "N", "For each rank (default: its share of the cores)"},
    {"--gpu-memory", "SIZE", "The most that is taken of each GPU, as in 2G (default: three quarters)"},
    {"--checkpoint-every", "TIME", "How often the sums are saved (default: 5m)"},
    {"--overwrite", NULL, "Discards another job's archive instead of setting it aside"},
    {"--update", NULL, "Keeps the archive's charts, and traces only the light that an edit has changed"},
    {"--progress", NULL, "Prints progress on standard output, as lines of JSON for another program"},
    {0},
};

static const struct flag flags[] = {
    {"--output", "ARCHIVE", "Where the bake is kept (default: beside the job, ending in .h5)"},
    {"--time-limit", "TIME", "Stops and saves after 90s, 20m, 1h30m..."},
    {"--serve", "[HOST:]PORT", "Serves the live viewer, on loopback unless a host is given; 0 is any free port"},
    {"--watch", NULL, "Bakes again whenever the job or its files change, until it is stopped"},
    {"--ranks", "N", "Starts mpirun, set up to survive a lost worker and to save on Ctrl-C"},
    {"--hostfile", "FILE", "The hosts for --ranks, in Open MPI's form"},
    {0},
};

struct job_source read_job_source(const struct arguments *arguments)
{
    struct job_source source = {.path = arguments->operand};
    source.overrides = flag_values(arguments, "--set", &source.override_count);
    return source;
}

bool read_tracing_flags(const struct arguments *arguments, struct bake_options *bake, struct farm_options *farm,
                        struct error *error)
{
    *bake = (struct bake_options){.job = read_job_source(arguments),
                                  .overwrite = flag_value(arguments, "--overwrite"),
                                  .start = arguments->start,
                                  .checkpoint_seconds = 300};
    return flag_choice(arguments, "--device", &farm->device, error)
           && flag_count(arguments, "--threads", 1, MOST_THREADS, &farm->threads, error)
           && flag_mebibytes(arguments, "--gpu-memory", &farm->gpu_mebibytes, error)
           && flag_duration(arguments, "--checkpoint-every", &bake->checkpoint_seconds, error);
}

static bool read_launch(const struct arguments *arguments, struct launch_options *launch, struct error *error)
{
    *launch = (struct launch_options){
        .hostfile = flag_value(arguments, "--hostfile"), .start = arguments->start, .arguments = arguments->words};
    return flag_count(arguments, "--ranks", 1, MOST_RANKS, &launch->ranks, error)
           && (launch->ranks || !launch->hostfile || fail(error, "--hostfile needs --ranks"));
}

/* Tells a user at a terminal that the stop signal has arrived, and lets a second Ctrl-C quit at once. */
static void *handle_interrupts(void *unused)
{
    while (!signals_received())
        signals_wait(0.1);
    log_line("stopping; Ctrl-C again quits at once, and what is not yet saved is then lost");
    for (double end = clock_seconds() + 1; clock_seconds() < end;) /* Ignore key bounce. */
        signals_wait(0.1);
    sigset_t interrupt;
    sigemptyset(&interrupt);
    sigaddset(&interrupt, SIGINT);
    signal(SIGINT, SIG_DFL);
    pthread_sigmask(SIG_UNBLOCK, &interrupt, NULL);
    pause();
    return unused;
}

static void quit(struct farm *farm)
{
    farm_abandon(farm, STATUS_STOPPED);
    _exit(STATUS_STOPPED);
}

/* This prints its own error, since farm_leave may end the process before main could. */
static int run_coordinator(struct farm *farm, const struct bake_options *options)
{
    pthread_t listener;
    if (!launch_is_done() && isatty(STDERR_FILENO) && pthread_create(&listener, NULL, handle_interrupts, NULL) == 0)
        pthread_detach(listener);
    struct error error;
    bool complete;
    if (drive_bake(farm, options, &complete, &error))
        return complete ? 0 : STATUS_STOPPED;
    log_line("error: %s", error.message);
    return error.fault;
}

static int run_rank(const struct farm_options *farm_options, const struct bake_options *options, struct error *error)
{
    launch_report_joining(false);
    struct farm *farm = farm_join(farm_options, error);
    launch_report_joining(true);
    if (!farm)
        return error->fault;
    int status = 0;
    if (farm_rank() == 0)
        status = run_coordinator(farm, options);
    else
        farm_serve(farm);
    farm_leave(farm, status);
    return status;
}

static int run(const struct arguments *arguments, struct error *error)
{
    signals_block();
    signal(SIGPIPE, SIG_IGN); /* A bake outlives whatever was reading its log. */
    struct bake_options options;
    struct farm_options farm = {0};
    struct launch_options launch;
    char *archive = output_path(arguments, ".h5");
    bool understood = read_tracing_flags(arguments, &options, &farm, error)
                      && flag_duration(arguments, "--time-limit", &options.time_limit, error)
                      && read_launch(arguments, &launch, error);
    options.archive = archive;
    launch.deadline = understood && options.time_limit ? options.start + options.time_limit : 0;
    if (launch.deadline) /* A limit that has passed must not become 0, which means none. */
        options.time_limit = fmax(options.time_limit - launch_seconds_used(), DBL_MIN);
    options.quit = quit;
    options.serve = flag_value(arguments, "--serve");
    options.update = flag_value(arguments, "--update");
    options.watch = flag_value(arguments, "--watch");
    if (flag_value(arguments, "--progress"))
        progress_bar_use_json();

    int status = error->fault;
    if (understood && (!launch.ranks || launch_is_done()))
        status = run_rank(&farm, &options, error);
    else if (understood && !launch_ranks(&launch, &status, error))
        status = error->fault;
    free((void *)options.job.overrides);
    free(archive);
    return status;
}

const struct cli_command bake_command = {
    "bake", "JOB", "Bakes a job file, or a bare scene; run again, it resumes", flags, tracing_flags, run,
};
