/* The `info` command: prints an archive's summary. */
#include "coordinator/archive/archive.h"
#include "coordinator/bake/format.h"
#include "coordinator/cli/commands.h"
#include "coordinator/cli/report.h"

static const struct flag flags[] = {
    {"--json", NULL, "Prints one JSON object"},
    {"--verify", NULL, "First reads the whole archive against its checksums"},
    {0},
};

static void print_run(const struct summary *summary)
{
    print_row("last run", "%s to prepare, %s to trace, %s to finish", format_duration(summary->prepare_seconds).text,
              format_duration(summary->trace_seconds).text, format_duration(summary->finish_seconds).text);
    for (size_t i = 0; i < summary->worker_count; i++) {
        const struct worker_report *worker = &summary->workers[i];
        print_row(i ? "" : "workers", "rank %d on %s, %s (%s): %s paths", worker->rank, worker->host, worker->device,
                  worker->backend, format_count(worker->paths).text);
    }
}

static void print_summary(const struct summary *summary)
{
    print_row("job", "%s", summary->job_path);
    print_row("state", "%s%s",
              summary->complete           ? "complete"
              : summary->identity.updates ? "stopped early; `lightfarm bake --update` resumes it"
                                          : "stopped early; `lightfarm bake` resumes it",
              *summary->denoiser ? "" : " (sums alone: the lightmaps are finished when they are needed)");
    if (summary->identity.updates)
        print_row("origin", "%s with --update since the last fresh bake",
                  format_quantity(summary->identity.updates, "edit").text);
    print_contents(summary);
    print_row("samples", "%.1f a texel on average, from %s to %s; the job allows %s", summary->mean_samples,
              format_count(summary->least_samples).text, format_count(summary->most_samples).text,
              format_count(summary->samples).text);
    print_row("error", "%.2f%% on average before denoising; the target is %.3g%%", 100 * summary->mean_error,
              100 * summary->target_error);
    print_row("bounced", "%s", summary->identity.cached ? "cached" : "traced");
    if (*summary->denoiser)
        print_row("denoiser", "%s", summary->denoiser);
    print_row("work", "%s paths, %s rays", format_count(summary->paths).text,
              format_count(summary->rays.closest + summary->rays.shadow).text);
    print_run(summary);
    print_row("digest", "%s", summary->digest);
    for (size_t i = 0; i < summary->warnings.count; i++)
        print_row("warning", "%s", summary->warnings.texts[i]);
}

static int run(const struct arguments *arguments, struct error *error)
{
    struct summary summary;
    bool read = archive_summarise(arguments->operand, &summary, error)
                && (!flag_value(arguments, "--verify") || archive_verify(arguments->operand, error));
    if (read && flag_value(arguments, "--json"))
        print_json(summary_json(&summary));
    else if (read)
        print_summary(&summary);
    summary_free(&summary);
    return read ? 0 : error->fault;
}

const struct cli_command info_command = {"info", "ARCHIVE", "Says what is in an archive, and how far it has come",
                                         flags, .run = run};
